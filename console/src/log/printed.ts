import type { Output } from "../api/types.ts";

export const KEPT_CHARS = 64_000;

/** The end of what a running call has printed. */
export interface Printed {
  text: string;
  truncated: boolean;
}

export function withOutput(before: Printed | undefined, frame: Output): Printed {
  const kept = frame.replace ? undefined : before;
  const text = (kept?.text ?? "") + frame.text;
  if (text.length > KEPT_CHARS || frame.truncated) {
    return { text: fromCleanStart(text.slice(-KEPT_CHARS)), truncated: true };
  }
  return { text, truncated: kept?.truncated ?? false };
}

/** A cut may fall inside an escape sequence, whose rest would pass for text. */
function fromCleanStart(text: string): string {
  const start = text.slice(0, 1000).search(/(?<=\n)|(?!\t)\p{Cc}(?<!\n)/u);
  return text.slice(Math.max(start, 0));
}
