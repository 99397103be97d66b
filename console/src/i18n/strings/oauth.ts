import type { Strings } from "../translation.ts";

export const oauth = {} satisfies Strings;
