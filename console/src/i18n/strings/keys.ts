import type { Strings } from "../translation.ts";

export const keys = {} satisfies Strings;
