import { createParser } from "eventsource-parser";
import { api, authorized, body, ofSession } from "../api/client.ts";
import type { Delta, Output } from "../api/types.ts";
import type { Entry } from "./transcript.ts";

// The server sends a heartbeat every 15 s. A connection that misses three has died without saying so.
const SILENCE_MS = 50_000;
const LATEST_EVENTS = 120;
// Beyond this, looking for the start of a run costs more than reading the whole log.
const MOST_PAGES = 8;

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

/** The events after one seq, up to and including another. */
export interface Span {
  after: number;
  until: number;
}

/** The last few runs, which can be shown without the rest. The stream does not say where its backlog ends. */
export async function latestRuns(sessionId: string, signal: AbortSignal): Promise<Span> {
  let until: number | undefined;
  let before_seq: number | undefined;
  for (let pages = 0; pages < MOST_PAGES || !until; pages++) {
    const params = { ...ofSession(sessionId), query: { limit: LATEST_EVENTS, before_seq } };
    const page = await body(api.GET("/v1/sessions/{session_id}/events", { params, signal }));
    until ??= page.items[0]?.seq;
    const start = page.items.findLast(({ type }) => type === "run_queued");
    if (!page.next_cursor) return { after: 0, until: until ?? 0 };
    if (start && until) return { after: start.seq - 1, until };
    before_seq = page.next_cursor;
  }
  return { after: 0, until };
}
