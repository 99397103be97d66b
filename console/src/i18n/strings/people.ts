import type { Strings } from "../translation.ts";

export const people = {} satisfies Strings;
