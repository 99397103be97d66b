import { useMemo } from "react";
import { useSpans } from "../highlight/useSpans.ts";
import "./code.css";

interface Props {
  text: string;
  language?: string;
  className?: string;
}

/** Code for a `<pre>`. It shows at once, and takes its colours when the highlighter has answered. */
export function Code({ text, language, className }: Props) {
  const [spans, rest] = useSpans(text, language);
  const coloured = useMemo(
    () =>
      spans.map(([piece, colour], index) =>
        colour ? (
          // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one text never move
          <span key={index} className={colour}>
            {piece}
          </span>
        ) : (
          piece
        ),
      ),
    [spans],
  );
  return (
    <code className={className}>
      {coloured}
      {rest}
    </code>
  );
}
