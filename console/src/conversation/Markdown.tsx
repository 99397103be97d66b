import { memo, useEffect, useState } from "react";
import { Blocks } from "../markdown/Blocks.tsx";
import { parse, type Repair } from "../markdown/parse.ts";
import "./markdown.css";

/** Fetched when a reply is first seen being written. Until then, an open mark shows as it is. */
function useRepair(streaming: boolean): Repair | undefined {
  const [loaded, setLoaded] = useState<{ closeMarks: Repair }>();
  useEffect(() => {
    if (streaming) import("../markdown/closeMarks.ts").then(setLoaded, () => {});
  }, [streaming]);
  return streaming ? loaded?.closeMarks : undefined;
}

export const Markdown = memo(({ text, streaming }: { text: string; streaming: boolean }) => {
  const blocks = parse(text, useRepair(streaming));
  // The definition of a link changes blocks that were written before it.
  const definitions = blocks.flatMap((block) => (block.type === "def" ? [block.raw] : [])).join("");
  return (
    <div className="markdown">
      <Blocks key={definitions} tokens={blocks} />
    </div>
  );
});
