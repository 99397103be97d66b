import { memo } from "react";
import { Blocks } from "../markdown/Blocks.tsx";
import { parse } from "../markdown/parse.ts";
import "./markdown.css";

export const Markdown = memo(({ text, streaming }: { text: string; streaming: boolean }) => {
  const blocks = parse(text, streaming);
  // The definition of a link changes blocks that were written before it.
  const definitions = blocks.flatMap((block) => (block.type === "def" ? [block.raw] : [])).join("");
  return (
    <div className="markdown">
      <Blocks key={definitions} tokens={blocks} />
    </div>
  );
});
