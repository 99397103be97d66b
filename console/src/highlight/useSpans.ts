import { useEffect, useRef, useState } from "react";
import type { Span } from "./spans.ts";

// Every span is an element, so what comes after this many characters stays plain.
const LONGEST = 30_000;
const NOTHING = { text: "", language: "", spans: [] as Span[] };

let worker: Worker | undefined;

/** In a worker, because a grammar can take seconds over odd text. */
function highlight(text: string, language: string): Promise<Span[]> {
  worker ??= new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  const { port1, port2 } = new MessageChannel();
  worker.postMessage({ text, language }, [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => {
      port1.close();
      resolve(data);
    };
  });
}

/** The start of `code` that is coloured so far, and the rest. Code that grows keeps its colours. */
export function useSpans(code: string, language = ""): [spans: Span[], rest: string] {
  const [done, setDone] = useState(NOTHING);
  const asking = useRef(false);
  const text = code.slice(0, LONGEST);
  useEffect(() => {
    if (!language || asking.current || (done.text === text && done.language === language)) return;
    asking.current = true;
    void highlight(text, language).then((spans) => {
      asking.current = false;
      setDone({ text, language, spans });
    });
  }, [text, language, done]);
  const usable = done.language === language && code.startsWith(done.text) ? done : NOTHING;
  return [usable.spans, code.slice(usable.text.length)];
}
