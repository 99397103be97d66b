import type { Strings } from "../translation.ts";

export const usage = {} satisfies Strings;
