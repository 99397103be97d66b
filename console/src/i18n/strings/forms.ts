import type { Strings } from "../translation.ts";

export const forms = {} satisfies Strings;
