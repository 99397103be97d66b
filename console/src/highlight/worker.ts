import { spansOf } from "./spans.ts";

onmessage = async ({ data: { text, language }, ports: [answer] }) => {
  // Code whose grammar cannot be fetched stays plain.
  answer?.postMessage(await spansOf(text, language).catch(() => [[text, ""]]));
};
