import { hasStatus } from "../api/attempt.ts";
import { api, newIdempotencyKey, ofSession } from "../api/client.ts";
import { MAX_UPLOAD_BYTES, upload } from "../api/transfer.ts";
import type { Attachment } from "../api/types.ts";

const MAX_NAME_BYTES = 200;

export interface DraftFile {
  key: string;
  name: string;
  bytes: number;
  /** Lost in a reload. */
  content?: File;
  progress?: number;
  uploadId?: string;
  error?: Error | "tooLarge" | "longName" | "lost";
}

interface Message {
  text: string;
  files: DraftFile[];
  key: string;
}

interface State {
  text: string;
  files: DraftFile[];
  /** Sent, and not yet accepted. */
  sending: Message[];
  error?: unknown;
}

const join = (texts: string[]) => texts.filter(Boolean).join("\n");

const inputOf = ({ text, files }: Pick<Message, "text" | "files">) => ({
  type: "input" as const,
  text,
  upload_ids: files.flatMap((file) => file.uploadId ?? []),
});

const doubt = (message: Message) => ({ input: JSON.stringify(inputOf(message)), key: message.key });

const stored = ({ key, name, bytes, uploadId }: DraftFile): DraftFile =>
  uploadId ? { key, name, bytes, uploadId } : { key, name, bytes, error: "lost" };

/**
 * What someone has written to a session and the server has not yet accepted. It outlives the message box
 * and a reload, and a message that fails comes back into the box.
 */
export class Draft {
  static #open = new Map<string, Draft>();

  static of(sessionId: string): Draft {
    const draft = Draft.#open.get(sessionId) ?? new Draft(sessionId);
    Draft.#open.set(sessionId, draft);
    return draft;
  }

  readonly #sessionId: string;
  #state: State;
  /** A message that may have arrived after all. Sent again unchanged, it keeps its key and counts once. */
  #doubtful: { input: string; key: string } | undefined;
  #uploads = new Map<string, AbortController>();
  /** Files go up one at a time, so that they leave the browser connections for everything else. */
  #lastUpload = Promise.resolve();
  #listeners = new Set<() => void>();

  private constructor(sessionId: string) {
    this.#sessionId = sessionId;
    const saved = JSON.parse(sessionStorage.getItem(this.#storageKey) ?? "{}");
    this.#state = { text: saved.text ?? "", files: saved.files ?? [], sending: [] };
    this.#doubtful = saved.doubtful;
  }

  state = (): State => this.#state;

  subscribe = (listener: () => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  write(text: string): void {
    this.#set({ ...this.#state, text });
  }

  attach(content: File): void {
    const file = { key: newIdempotencyKey(), name: content.name, bytes: content.size, content };
    this.#set({ ...this.#state, files: [...this.#state.files, file] });
    this.upload(file);
  }

  remove({ key }: DraftFile): void {
    this.#uploads.get(key)?.abort();
    this.#set({ ...this.#state, files: this.#state.files.filter((file) => file.key !== key) });
  }

  upload({ key, name, bytes, content }: DraftFile): void {
    const change = (fields: Partial<DraftFile>) => {
      const files = this.#state.files.map((file) => (file.key === key ? { ...file, ...fields } : file));
      this.#set({ ...this.#state, files });
    };
    change({ uploadId: undefined, error: undefined, progress: 0 });
    if (!content) change({ error: "lost" });
    else if (bytes > MAX_UPLOAD_BYTES) change({ error: "tooLarge" });
    else if (new TextEncoder().encode(name).length > MAX_NAME_BYTES) change({ error: "longName" });
    else {
      const cancel = new AbortController();
      this.#uploads.set(key, cancel);
      const url = `/v1/sessions/${this.#sessionId}/uploads?${new URLSearchParams({ name })}`;
      const sending = { signal: cancel.signal, onProgress: (progress: number) => change({ progress }) };
      this.#lastUpload = this.#lastUpload
        .then(() => upload<Attachment>("POST", url, content, sending))
        .then(
          ({ id }) => change({ uploadId: id }),
          (error) => change({ error }),
        )
        .finally(() => this.#uploads.delete(key));
    }
  }

  send(): void {
    const { text, files, sending } = this.#state;
    const input = JSON.stringify(inputOf(this.#state));
    const message = {
      text,
      files,
      key: this.#doubtful?.input === input ? this.#doubtful.key : newIdempotencyKey(),
    };
    this.#doubtful = undefined;
    this.#set({ text: "", files: [], sending: [...sending, message] });
    if (sending.length === 0) void this.#deliver();
  }

  /** One at a time, so that messages arrive in the order in which they were written. */
  async #deliver(): Promise<void> {
    for (let message = this.#state.sending[0]; message; message = this.#state.sending[0]) {
      try {
        await api.POST("/v1/sessions/{session_id}/events", {
          params: ofSession(this.#sessionId),
          headers: { "Idempotency-Key": message.key },
          body: inputOf(message),
        });
        this.#set({ ...this.#state, sending: this.#state.sending.slice(1) });
      } catch (error) {
        this.#doubtful = doubt(message);
        this.#set({ ...this.#unaccepted, sending: [], error });
        // An upload lasts a day, and serves one message.
        if (hasStatus(error, 404)) for (const file of message.files) this.upload(file);
      }
    }
  }

  get #unaccepted(): Pick<Message, "text" | "files"> {
    const all = [...this.#state.sending, this.#state];
    return { text: join(all.map(({ text }) => text)), files: all.flatMap(({ files }) => files) };
  }

  get #storageKey(): string {
    return `roost.draft.${this.#sessionId}`;
  }

  #set(state: State): void {
    this.#state = state;
    for (const listener of this.#listeners) listener();
    sessionStorage.removeItem(this.#storageKey);
    const { text, files } = this.#unaccepted;
    const doubtful = state.sending[0] ? doubt(state.sending[0]) : this.#doubtful;
    const saved = { text, files: files.map(stored), doubtful };
    try {
      if (text || files.length > 0) sessionStorage.setItem(this.#storageKey, JSON.stringify(saved));
    } catch {
      // A draft too large for the browser's storage is still in memory, and can still be sent.
    }
  }
}
