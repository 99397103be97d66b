import type { Strings } from "../translation.ts";

export const volume = {} satisfies Strings;
