import { api, newIdempotencyKey, ofSession } from "../api/client.ts";

interface Message {
  text: string;
  key: string;
}

interface State {
  text: string;
  /** Sent, and not yet accepted. */
  sending: Message[];
  error?: unknown;
}

const join = (texts: string[]) => texts.filter(Boolean).join("\n");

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
  #doubtful: Message | undefined;
  #listeners = new Set<() => void>();

  private constructor(sessionId: string) {
    this.#sessionId = sessionId;
    const saved = JSON.parse(sessionStorage.getItem(this.#storageKey) ?? "{}");
    this.#state = { text: saved.text ?? "", sending: [] };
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

  send(): void {
    const { text, sending } = this.#state;
    const message = this.#doubtful?.text === text ? this.#doubtful : { text, key: newIdempotencyKey() };
    this.#doubtful = undefined;
    this.#set({ text: "", sending: [...sending, message] });
    if (sending.length === 0) void this.#deliver();
  }

  /** One at a time, so that messages arrive in the order in which they were written. */
  async #deliver(): Promise<void> {
    for (let message = this.#state.sending[0]; message; message = this.#state.sending[0]) {
      try {
        await api.POST("/v1/sessions/{session_id}/events", {
          params: ofSession(this.#sessionId),
          headers: { "Idempotency-Key": message.key },
          body: { type: "input", text: message.text },
        });
        this.#set({ ...this.#state, sending: this.#state.sending.slice(1) });
      } catch (error) {
        this.#doubtful = message;
        this.#set({ text: this.#unaccepted, sending: [], error });
      }
    }
  }

  get #unaccepted(): string {
    return join([...this.#state.sending.map((message) => message.text), this.#state.text]);
  }

  get #storageKey(): string {
    return `roost.draft.${this.#sessionId}`;
  }

  #set(state: State): void {
    this.#state = state;
    for (const listener of this.#listeners) listener();
    sessionStorage.removeItem(this.#storageKey);
    const saved = { text: this.#unaccepted, doubtful: state.sending[0] ?? this.#doubtful };
    try {
      if (saved.text) sessionStorage.setItem(this.#storageKey, JSON.stringify(saved));
    } catch {
      // A draft too large for the browser's storage is still in memory, and can still be sent.
    }
  }
}
