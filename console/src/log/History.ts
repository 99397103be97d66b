import { readStream } from "./stream.ts";
import { type Entry, Transcript } from "./transcript.ts";

const ignore = () => {};

/** What came before the runs that a session opens with. It is read while they are already on screen. */
export class History {
  readonly entries: Entry[] = [];
  readonly transcript = new Transcript();
  readonly #sessionId: string;
  readonly #until: number;

  constructor(sessionId: string, until: number) {
    this.#sessionId = sessionId;
    this.#until = until;
  }

  /** Goes on from where an earlier attempt broke off, and says whether it reached the end. */
  async read(signal: AbortSignal): Promise<boolean> {
    const end = new AbortController();
    const event = (entry: Entry) => {
      if (entry.event.seq > this.#until) return end.abort();
      this.entries.push(entry);
      this.transcript.addEvent(entry);
    };
    const after = this.entries.at(-1)?.event.seq ?? 0;
    const listener = { event, opened: ignore, delta: ignore, output: ignore };
    // The stream of the latest runs is the one that tells of a lost connection.
    await readStream(this.#sessionId, after, AbortSignal.any([signal, end.signal]), listener).catch(ignore);
    return end.signal.aborted;
  }
}
