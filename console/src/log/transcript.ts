import type { Attachment, Block, Delta, EventOf, LogEvent, Output, Part, Schemas } from "../api/types.ts";
import { members } from "./json.ts";
import { type Printed, withOutput } from "./printed.ts";

/** An event, with the text that it arrived as. */
export interface Entry {
  event: LogEvent;
  json: string;
}

export type CallState =
  | "preparing"
  | "running"
  | "awaiting"
  | "asking"
  | "dispatched"
  | "completed"
  | "failed"
  | "denied"
  | "stopped";

export interface Asked {
  event: EventOf<"input_requested">;
  resolved?: EventOf<"input_resolved">;
}

export interface Call {
  kind: "call";
  key: string;
  id: string;
  name: string;
  state: CallState;
  /** JSON text; unfinished while the call is being prepared. */
  arguments: string;
  /** The model's own, where a person changed the `arguments` before allowing it. */
  original?: string;
  approval?: EventOf<"approval_requested">;
  /** Why it did not ask, though its Policy requires approval. */
  waivedBy?: EventOf<"tool_call">["waived_by"];
  decision?: EventOf<"approval_resolved">;
  /** When it began to work or last went on, unless it waits for a person. */
  workingSince?: string;
  /** How long it has worked before that. */
  workedMs?: number;
  /** An MCP server may show several in turn. While the call is `asking`, the last one is open. */
  forms?: Asked[];
  appFailure?: EventOf<"client_tool_failed">["reason"];
  attachments?: Attachment[];
  output?: Printed;
  result?: Block[];
  /** What the server holds of a result that was cut. */
  kept?: EventOf<"tool_result">["kept"];
}

export interface UserMessage {
  kind: "user";
  key: string;
  seq: number;
  text: string;
  attachments: Attachment[];
  queued: boolean;
  event: EventOf<"message_user">;
}

export interface RunEnd {
  id: string;
  stopped: boolean;
}

/**
 * The last row of a run that is over says which it `ends`. Each call of a reply, and its last text,
 * has the seq of that `reply`. The last row of what a `fallback` model wrote names that model.
 */
export type Row = Content & { ends?: RunEnd; reply?: number; fallback?: Schemas["FallbackUsed"] | null };

type Marker = "stopped" | "retried" | "summarizing" | "trimmed" | "max_tokens" | "refusal" | "empty";

type Content =
  | UserMessage
  | Call
  | { kind: "text" | "thinking"; key: string; text: string; streaming: boolean; seq?: number }
  | { kind: "marker"; key: string; marker: Marker; by?: string | null }
  | { kind: "allowance"; key: string; event: EventOf<"allowance_granted" | "allowance_revoked"> }
  | { kind: "fork"; key: string; event: EventOf<"session_forked"> }
  | { kind: "summary"; key: string; text: string }
  | { kind: "problem"; key: string; message: string }
  | { kind: "failure"; key: string; event: EventOf<"run_failed"> };

interface Preview {
  id: string;
  runId: string;
  n: number;
  rows: Row[];
}

export const textOf = (blocks: Block[]) =>
  blocks.flatMap((block) => (block.type === "text" ? [block.data.text] : [])).join("\n");

const isOpen = (call: Call) => ["running", "awaiting", "asking", "dispatched"].includes(call.state);

/** Folds events and deltas into the rows of a conversation. A row that changes is replaced, never edited. */
export class Transcript {
  #rows: Row[] = [];
  #queued: UserMessage[] = [];
  #preview: Preview | undefined;
  /** Stands last while a summary is being written. */
  #summarizing: Row[] = [];
  #runId: string | undefined;
  /** Where each call of the open run is in `#rows`. */
  #calls = new Map<string, number>();
  /** The runs and model calls whose deltas are of no more use. */
  #ended = new Set<string>();

  get rows(): Row[] {
    const preview = this.#preview?.rows.filter(Boolean) ?? [];
    return [...this.#rows, ...this.#summarizing, ...preview, ...this.#queued];
  }

  get activity(): "idle" | "working" | "approval" | "input" {
    if (this.#runId === undefined) return "idle";
    const states = this.#runCalls().map((call) => call.state);
    if (states.includes("awaiting")) return "approval";
    return states.includes("asking") ? "input" : "working";
  }

  addEvent({ event, json }: Entry): void {
    const key = String(event.seq);
    switch (event.type) {
      case "run_queued":
        this.#runId = event.run_id;
        if (event.retry_of)
          this.#rows.push({ kind: "marker", key, marker: "retried", by: event.retried_by_name });
        break;
      case "message_user": {
        const queued = event.source === "steer";
        const { seq, message, attachments } = event;
        const row: Row = {
          kind: "user",
          key,
          seq,
          text: textOf(message.content),
          attachments,
          queued,
          event,
        };
        (queued ? this.#queued : this.#rows).push(row);
        break;
      }
      case "message_assistant":
        this.#addReply(event);
        break;
      case "tool_call":
        this.#change(event.call_id, () => ({
          arguments: members(json).get("arguments"),
          workingSince: event.created_at,
          waivedBy: event.waived_by,
        }));
        break;
      case "approval_requested":
        this.#change(event.call_id, () => ({
          state: "awaiting",
          arguments: members(json).get("arguments"),
          approval: event,
          workingSince: undefined,
        }));
        break;
      case "approval_resolved":
        this.#change(event.call_id, (call) => ({
          ...(event.arguments && { arguments: members(json).get("arguments"), original: call.arguments }),
          state: event.decision === "allow" ? "running" : "denied",
          decision: event,
          workingSince: event.decision === "allow" ? event.created_at : undefined,
        }));
        break;
      case "allowance_granted":
      case "allowance_revoked":
        this.#rows.push({ kind: "allowance", key, event });
        break;
      case "session_forked":
        this.#rows.push({ kind: "fork", key, event });
        break;
      case "input_requested":
        this.#change(event.call_id, (call) => ({
          state: "asking",
          forms: [...(call.forms ?? []), { event }],
          ...workedUntil(call, event),
        }));
        break;
      case "input_resolved":
        this.#change(event.call_id, ({ forms = [] }) => ({
          state: "running",
          workingSince: event.created_at,
          forms: forms.map((form) => (form === forms.at(-1) ? { ...form, resolved: event } : form)),
        }));
        break;
      case "client_tool_dispatched":
        this.#change(event.call_id, () => ({ state: "dispatched" }));
        break;
      case "client_tool_acked":
        this.#change(event.call_id, () => ({ state: "running" }));
        break;
      case "client_tool_failed":
        this.#change(event.call_id, () => ({ state: "failed", appFailure: event.reason }));
        break;
      case "message_attachments_added":
        this.#change(event.call_id, ({ attachments = [] }) => ({
          attachments: [...attachments, ...event.attachments],
        }));
        break;
      case "tool_result":
        this.#change(event.call_id, (call) => ({
          state: outcome(call, event),
          result: event.content,
          kept: event.kept,
          ...workedUntil(call, event),
          // A result that ends in "[Exit code 0.]" or the like holds the output. One cut short does not.
          output: call.output && !textOf(event.content).endsWith("]") ? call.output : undefined,
        }));
        break;
      case "error":
        this.#rows.push({ kind: "problem", key, message: event.message });
        break;
      case "compaction_started":
        this.#summarizing = [{ kind: "marker", key, marker: "summarizing" }];
        break;
      case "context_compacted":
        this.#summarizing = [];
        this.#rows.push({
          kind: "summary",
          key,
          text: event.summary,
          ...(event.fallback && { fallback: event.fallback }),
        });
        break;
      case "context_trimmed":
        this.#summarizing = [];
        this.#rows.push({ kind: "marker", key, marker: "trimmed" });
        break;
      case "run_completed":
        this.#endRun(event.run_id);
        this.#rows.push({ ...(this.#rows.pop() as Row), ends: { id: event.run_id, stopped: false } });
        break;
      case "run_cancelled":
        this.#endRun(event.run_id);
        this.#rows.push({
          kind: "marker",
          key,
          marker: "stopped",
          by: event.cancelled_by_name,
          ends: { id: event.run_id, stopped: true },
        });
        break;
      case "run_failed":
        this.#endRun(event.run_id);
        this.#rows.push({ kind: "failure", key, event, ends: { id: event.run_id, stopped: false } });
        break;
    }
  }

  addDelta({ run_id, target, n, seen_seq, delta }: Delta): void {
    const id = target.data.model_call_id;
    if (this.#ended.has(id) || this.#ended.has(run_id)) return;
    if (delta.type === "discard") {
      this.#endPreview(id);
      return;
    }
    // A call that a crash cut short is never discarded: the next call takes its place.
    if (this.#preview?.id !== id) this.#preview = { id, runId: run_id, n: -1, rows: [] };
    const preview = this.#preview;
    if (n <= preview.n) return;
    preview.n = n;
    this.#summarizing = [];
    this.#markRead(seen_seq);
    for (const part of delta.data.parts) {
      const { index } = part.data;
      preview.rows[index] = extended(preview.rows[index], part, `${id}:${index}`);
    }
  }

  addOutput(frame: Output): void {
    this.#change(frame.call_id, (call) => (call.result ? {} : { output: withOutput(call.output, frame) }));
  }

  #addReply({ seq, message, seen_seq, stop_reason, fallback }: EventOf<"message_assistant">): void {
    const id = message.model_call_id ?? String(seq);
    this.#endPreview(id);
    this.#summarizing = [];
    this.#markRead(seen_seq);
    const before = this.#rows.length;
    for (const [index, block] of message.content.entries()) {
      // The preview's key, so that what the reader opened stays open.
      const row = finished(block, `${id}:${index}`);
      if (row?.kind === "call") this.#calls.set(row.id, this.#rows.length);
      if (row) this.#rows.push(row.kind === "text" ? { ...row, seq } : row);
    }
    if (stop_reason === "max_tokens" || stop_reason === "refusal") {
      this.#rows.push({ kind: "marker", key: String(seq), marker: stop_reason });
    } else if (this.#rows.length === before) {
      this.#rows.push({ kind: "marker", key: String(seq), marker: "empty" });
    }
    const rows = this.#rows.splice(before);
    const last = rows.findLast((row) => row.kind === "text" || row.kind === "marker") ?? rows.at(-1);
    this.#rows.push(
      ...rows.map((row) => (row.kind === "call" || row === last ? { ...row, reply: seq } : row)),
    );
    if (fallback) this.#rows.push({ ...(this.#rows.pop() as Row), fallback });
  }

  /** A steering message takes its place in the conversation where the model read it. */
  #markRead(seq: number): void {
    for (const row of this.#queued) if (row.seq <= seq) this.#rows.push({ ...row, queued: false });
    this.#queued = this.#queued.filter((row) => row.seq > seq);
  }

  #endPreview(id: string): void {
    this.#ended.add(id);
    if (this.#preview?.id === id) this.#preview = undefined;
  }

  #endRun(id: string): void {
    this.#ended.add(id);
    if (this.#preview?.runId === id) this.#preview = undefined;
    for (const call of this.#runCalls().filter(isOpen)) this.#change(call.id, () => ({ state: "stopped" }));
    this.#calls.clear();
    this.#summarizing = [];
    this.#markRead(Number.POSITIVE_INFINITY);
    this.#runId = undefined;
  }

  #runCalls(): Call[] {
    return Array.from(this.#calls.values(), (position) => this.#rows[position] as Call);
  }

  #change(callId: string, change: (call: Call) => Partial<Call>): void {
    const position = this.#calls.get(callId);
    if (position === undefined) return;
    const call = this.#rows[position] as Call;
    this.#rows[position] = { ...call, ...change(call) };
  }
}

function workedUntil({ workingSince, workedMs = 0 }: Call, { created_at }: LogEvent): Partial<Call> {
  if (!workingSince) return {};
  return { workingSince: undefined, workedMs: workedMs + Date.parse(created_at) - Date.parse(workingSince) };
}

function outcome({ state, forms }: Call, result: EventOf<"tool_result">): CallState {
  if (state === "denied") return "denied";
  // Only the end of its run answers a call that nobody decided on.
  if (state === "awaiting") return "stopped";
  if (state === "asking" && !forms?.at(-1)?.event.request.server) return "stopped";
  return result.is_error ? "failed" : "completed";
}

function finished(block: Block, key: string): Row | undefined {
  switch (block.type) {
    case "text":
      return block.data.text.trim()
        ? { kind: "text", key, text: block.data.text, streaming: false }
        : undefined;
    case "thinking": {
      const text = block.data.thinking;
      return text.trim() ? { kind: "thinking", key, text, streaming: false } : undefined;
    }
    case "tool_call": {
      const { id, name } = block.data;
      return {
        kind: "call",
        key,
        id,
        name,
        state: "running",
        arguments: JSON.stringify(block.data.arguments),
      };
    }
    case "image":
      return undefined;
  }
}

function extended(row: Row | undefined, part: Part, key: string): Row {
  if (part.type === "tool_call") {
    const soFar = row?.kind === "call" ? row.arguments : "";
    const { id, name } = part.data;
    return { kind: "call", key, id, name, state: "preparing", arguments: soFar + part.data.arguments };
  }
  const soFar = row?.kind === part.type ? row.text : "";
  const more = part.type === "text" ? part.data.text : part.data.thinking;
  return { kind: part.type, key, text: soFar + more, streaming: true };
}
