import type { Strings } from "../translation.ts";

export const vaults = {} satisfies Strings;
