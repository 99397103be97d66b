import type { Strings } from "../translation.ts";

export const attachments = {} satisfies Strings;
