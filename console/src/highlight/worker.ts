import { spansOf } from "./spans.ts";

self.onmessage = async ({ data: { text, language }, ports: [answer] }) => {
  // Code whose grammar cannot be fetched stays plain.
  answer?.postMessage(await spansOf(text, language).catch(() => [[text, ""]]));
};
