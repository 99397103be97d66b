import type { Strings } from "../translation.ts";

export const audit = {} satisfies Strings;
