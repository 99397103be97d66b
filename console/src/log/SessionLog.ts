import { createContext, use, useSyncExternalStore } from "react";
import { hasStatus } from "../api/attempt.ts";
import { History } from "./History.ts";
import { latestRuns, readStream, type Span } from "./stream.ts";
import { type Entry, type Row, Transcript } from "./transcript.ts";

const PAINT_MS = 40;
const LONGEST_DRAW_MS = 500;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 5000;
const NETWORK_CHANGES = ["online", "offline"];

export interface LogView {
  /** The latest runs are there. */
  loaded: boolean;
  /** So is all that came before them. */
  whole: boolean;
  connection: "fine" | "lost" | "gone";
  entries: readonly Entry[];
  rows: readonly Row[];
  activity: Transcript["activity"];
  /** The newest name that the log records, if the session was ever renamed. */
  name: string | undefined;
}

/** A session's log, kept up to date for as long as it has a subscriber and the page can be seen. */
export class SessionLog {
  readonly sessionId: string;
  #entries: Entry[] = [];
  #transcript = new Transcript();
  #name: string | undefined;
  #latest: Span | undefined;
  /** Kept only until it has been read to its end. */
  #history: History | undefined;
  #earlierRows: Row[] = [];
  #connection: LogView["connection"] = "fine";
  #view: LogView = {
    loaded: false,
    whole: false,
    connection: "fine",
    entries: [],
    rows: [],
    activity: "idle",
    name: undefined,
  };
  #listeners = new Set<() => void>();
  #following: AbortController | undefined;
  #paint: ReturnType<typeof setTimeout> | undefined;

  constructor(sessionId: string) {
    this.sessionId = sessionId;
  }

  view = (): LogView => this.#view;

  subscribe = (listener: () => void) => {
    this.#listeners.add(listener);
    document.addEventListener("visibilitychange", this.#followIfWatched);
    for (const change of NETWORK_CHANGES) addEventListener(change, this.#reconnect);
    this.#followIfWatched();
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size === 0) {
        document.removeEventListener("visibilitychange", this.#followIfWatched);
        for (const change of NETWORK_CHANGES) removeEventListener(change, this.#reconnect);
      }
      this.#followIfWatched();
    };
  };

  // Over HTTP/1.1 a browser has six connections to an origin for all its tabs, so a hidden one holds none.
  #followIfWatched = () => {
    if (this.#listeners.size === 0 || document.visibilityState === "hidden") {
      this.#following?.abort();
      this.#following = undefined;
    } else if (!this.#following) {
      this.#following = new AbortController();
      void this.#follow(this.#following.signal);
      if (this.#view.loaded) void this.#readHistory(this.#following.signal);
    }
  };

  // A connection can outlive its network in silence. Only trying tells, as the server may be on this machine.
  #reconnect = () => {
    this.#following?.abort();
    this.#following = undefined;
    this.#followIfWatched();
  };

  async #follow(signal: AbortSignal): Promise<void> {
    let failures = 0;
    while (!signal.aborted) {
      try {
        this.#latest ??= await latestRuns(this.sessionId, signal);
        await readStream(this.sessionId, this.#seq, signal, {
          opened: () => {
            failures = 0;
            this.#setConnection("fine");
          },
          event: (entry) => this.#add(entry),
          delta: (delta) => {
            this.#transcript.addDelta(delta);
            this.#changed();
          },
          output: (output) => {
            this.#transcript.addOutput(output);
            this.#changed();
          },
        });
      } catch (error) {
        if (signal.aborted) return;
        if (hasStatus(error, 400, 403, 404)) return this.#setConnection("gone");
        // One break that the next attempt mends is not worth telling of.
        if (failures > 0) this.#setConnection("lost");
      }
      await backOff(failures++);
    }
  }

  async #readHistory(signal: AbortSignal): Promise<void> {
    if (signal.aborted || this.#view.whole || !this.#latest) return;
    this.#history ??= new History(this.sessionId, this.#latest.after);
    const history = this.#history;
    for (let failures = 0; !(await history.read(signal)); failures++) {
      await backOff(failures);
      if (signal.aborted || this.#connection === "gone") return;
    }
    if (this.#history !== history) return;
    this.#history = undefined;
    this.#entries = history.entries.concat(this.#entries);
    this.#earlierRows = history.transcript.rows;
    // Nothing else changes in this view, so that the list can keep its place by counting from the end.
    const { entries, rows } = this.#view;
    this.#show({
      ...this.#view,
      whole: true,
      entries: history.entries.concat(entries),
      rows: this.#earlierRows.concat(rows),
    });
  }

  get #seq(): number {
    return this.#entries.at(-1)?.event.seq ?? this.#latest?.after ?? 0;
  }

  #add(entry: Entry): void {
    if (entry.event.seq <= this.#seq) return;
    this.#entries.push(entry);
    this.#transcript.addEvent(entry);
    if (entry.event.type === "session_display_name_changed") this.#name = entry.event.display_name;
    this.#changed();
  }

  #setConnection(connection: LogView["connection"]): void {
    this.#connection = connection;
    this.#changed();
  }

  #changed(): void {
    this.#paint ??= setTimeout(
      () => {
        this.#paint = undefined;
        const opening = !this.#view.loaded;
        this.#show(this.#nextView());
        const signal = this.#following?.signal;
        if (opening && this.#view.loaded && signal) onceDrawn(() => this.#readHistory(signal));
      },
      this.#view.loaded ? PAINT_MS : 0,
    );
  }

  #show(view: LogView): void {
    this.#view = view;
    for (const listener of this.#listeners) listener();
  }

  #nextView(): LogView {
    const connection = this.#connection;
    // Half a backlog would show approvals that have long been settled.
    if (!this.#latest || this.#seq < this.#latest.until) return { ...this.#view, connection };
    const grew = this.#entries.length > this.#view.entries.length;
    const entries = grew ? [...this.#entries] : this.#view.entries;
    const rows = this.#earlierRows.concat(this.#transcript.rows);
    const whole = this.#view.whole || this.#latest.after === 0;
    const { activity } = this.#transcript;
    return { loaded: true, whole, connection, entries, rows, activity, name: this.#name };
  }
}

// Safari has no idle callbacks.
const onceDrawn = (then: () => void) =>
  "requestIdleCallback" in window
    ? setTimeout(() => requestIdleCallback(then, { timeout: LONGEST_DRAW_MS }), PAINT_MS)
    : setTimeout(then, LONGEST_DRAW_MS);

const backOff = (failures: number) =>
  new Promise((resolve) => setTimeout(resolve, Math.min(FIRST_WAIT_MS * 2 ** failures, LONGEST_WAIT_MS)));

export const LogContext = createContext<SessionLog | undefined>(undefined);

function useSessionLog(): SessionLog {
  const log = use(LogContext);
  if (!log) throw new Error("Only the tabs of a session have a log");
  return log;
}

export const useSessionId = () => useSessionLog().sessionId;

/** One part of the open session's log. The caller renders again only when that part changes. */
export function useLog<Key extends keyof LogView>(key: Key): LogView[Key] {
  const log = useSessionLog();
  return useSyncExternalStore(log.subscribe, () => log.view()[key]);
}
