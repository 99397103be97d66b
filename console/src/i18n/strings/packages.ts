import type { Strings } from "../translation.ts";

export const packages = {} satisfies Strings;
