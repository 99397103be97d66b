import { createParser } from "eventsource-parser";
import { api, authorized, body, ofSession } from "../api/client.ts";
import type { Delta, Output } from "../api/types.ts";
import type { Entry } from "./transcript.ts";

// The server sends a heartbeat every 15 s. A connection that misses three has died without saying so.
const SILENCE_MS = 50_000;

export interface Listener {
  opened(): void;
  event(entry: Entry): void;
  delta(delta: Delta): void;
  output(output: Output): void;
}

/** Reads one connection to a session's stream, until it ends or breaks. */
export async function readStream(
  sessionId: string,
  afterSeq: number,
  signal: AbortSignal,
  listener: Listener,
) {
  const done = new AbortController();
  const url = `/v1/sessions/${encodeURIComponent(sessionId)}/events/stream?deltas=true&output=true&after_seq=${afterSeq}`;
  // Without "no-store", Chrome's cache makes a second tab wait for the first one's answer to end.
  const request = new Request(url, { cache: "no-store", signal: AbortSignal.any([signal, done.signal]) });
  const parser = createParser({
    onEvent: ({ event, data }) => {
      if (event === "delta") listener.delta(JSON.parse(data));
      else if (event === "output") listener.output(JSON.parse(data));
      else listener.event({ event: JSON.parse(data), json: data });
    },
  });
  let silence: ReturnType<typeof setTimeout> | undefined;
  const heard = (text: string) => {
    clearTimeout(silence);
    silence = setTimeout(() => done.abort(), SILENCE_MS);
    parser.feed(text);
  };
  try {
    heard("");
    const response = await authorized(request);
    listener.opened();
    await response.body
      ?.pipeThrough(new TextDecoderStream())
      .pipeTo(new WritableStream({ write: heard }), { signal: request.signal });
  } finally {
    clearTimeout(silence);
  }
}

/** The seq of the newest event. The stream does not say where its backlog ends. */
export async function newestSeq(sessionId: string, signal: AbortSignal): Promise<number> {
  let before_seq: number | undefined;
  do {
    const params = { ...ofSession(sessionId), query: { limit: 3, before_seq } };
    const page = await body(api.GET("/v1/sessions/{session_id}/events", { params, signal }));
    if (page.items[0]) return page.items[0].seq;
    before_seq = page.next_cursor ?? undefined;
  } while (before_seq);
  return 0;
}
