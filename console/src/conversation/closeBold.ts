/**
 * Closes bold that is still being written. The renderer's own repair misreads a mark beside CJK punctuation:
 * it leaves `これは**「必` open, and adds a third mark to `**「必須」**です`.
 */
export function closeBold(text: string): string {
  if (text.split("```").length % 2 === 0) return text;
  const line = text.slice(text.lastIndexOf("\n") + 1);
  // Code and powers such as 2**8 hold no marks.
  const pieces = line.replace(/`[^`]*`|\w\*\*\d/g, "x").split("**");
  if (pieces.length % 2 === 1 || !/^[^\s*]/.test(pieces.at(-1) ?? "")) return text;
  const halfClosed = line.endsWith("*") && pieces.at(-1)?.split("*").length === 2;
  return halfClosed ? `${text}*` : `${text.trimEnd()}**`;
}
