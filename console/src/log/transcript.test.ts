import assert from "node:assert/strict";
import { test } from "node:test";
import type { Delta, LogEvent } from "../api/types.ts";
import { Transcript } from "./transcript.ts";

/** A transcript with a run open, in which the next event has seq 2. */
function running() {
  const transcript = new Transcript();
  let seq = 0;
  const log = (type: string, fields = {}) => {
    const event = { seq: ++seq, type, run_id: "run", ...fields } as LogEvent;
    transcript.addEvent({ event, json: JSON.stringify(event) });
  };
  const frame = (id: string, n: number, seen_seq: number, delta: Delta["delta"]) =>
    transcript.addDelta({
      run_id: "run",
      target: { type: "model_call", data: { model_call_id: id } },
      n,
      seen_seq,
      delta,
    });
  const message = (text: string, model_call_id?: string) => ({
    content: [{ type: "text", data: { text } }],
    model_call_id,
  });
  log("run_queued");
  return {
    log,
    rows: () => transcript.rows,
    activity: () => transcript.activity,
    steer: (text: string) => log("message_user", { source: "steer", message: message(text) }),
    reply: (id: string, text: string, seen_seq = 1) =>
      log("message_assistant", { seen_seq, message: message(text, id) }),
    write: (id: string, n: number, text: string, seen = 1) =>
      frame(id, n, seen, { type: "append", data: { parts: [{ type: "text", data: { index: 0, text } }] } }),
    discard: (id: string, n: number) => frame(id, n, 1, { type: "discard" }),
    shown: () =>
      transcript.rows.map((row) => {
        if (row.kind === "user" && row.queued) return `queued: ${row.text}`;
        return "text" in row ? row.text : row.kind;
      }),
  };
}

test("frames that are sent again after a reconnect count once", () => {
  const { write, shown } = running();
  write("a", 0, "Hel");
  write("a", 0, "Hel");
  write("a", 1, "lo");
  assert.deepEqual(shown(), ["Hello"]);
});

test("a discarded preview goes, and stays gone", () => {
  const { write, discard, shown } = running();
  write("a", 0, "Hel");
  discard("a", 1);
  write("a", 0, "Hel");
  assert.deepEqual(shown(), []);
});

test("a preview that nothing ended gives way to the next call's", () => {
  const { write, shown } = running();
  write("a", 0, "Before the crash");
  write("b", 0, "After it");
  assert.deepEqual(shown(), ["After it"]);
});

test("a late frame does not revive a logged reply or an ended run", () => {
  const { log, write, reply, shown } = running();
  reply("a", "Hello");
  write("a", 1, "lo");
  log("run_completed");
  write("b", 0, "Ghost");
  assert.deepEqual(shown(), ["Hello"]);
});

test("a steering message stays below the reply that did not see it, and above the one that did", () => {
  const { steer, reply, write, shown } = running();
  steer("Be brief");
  reply("a", "Long");
  assert.deepEqual(shown(), ["Long", "queued: Be brief"]);
  write("b", 0, "Short", 3);
  assert.deepEqual(shown(), ["Long", "Be brief", "Short"]);
});

test("the end of a run leaves nothing queued", () => {
  const { log, steer, shown } = running();
  steer("Be brief");
  log("run_cancelled");
  assert.deepEqual(shown(), ["Be brief", "marker"]);
});

test("a form that expires no longer waits for an answer", () => {
  const { log, activity } = running();
  const call = { type: "tool_call", data: { id: "c", name: "builtin__ask_user__ask", arguments: {} } };
  log("message_assistant", { seen_seq: 1, message: { content: [call] } });
  log("input_requested", { call_id: "c", request: { questions: [] } });
  assert.equal(activity(), "input");
  log("input_resolved", { call_id: "c", resolution: { type: "expired" } });
  assert.equal(activity(), "working");
});

test("a call's duration leaves out its waits for a person", () => {
  const { log, rows } = running();
  const at = (second: number, more = {}) => ({
    call_id: "c",
    created_at: new Date(second * 1000).toISOString(),
    ...more,
  });
  const call = { type: "tool_call", data: { id: "c", name: "mcp__crm__deploy", arguments: {} } };
  log("message_assistant", { seen_seq: 1, message: { content: [call] } });
  log("tool_call", at(0));
  log("approval_requested", at(0));
  log("approval_resolved", at(100, { decision: "allow" }));
  log("input_requested", at(102, { request: { server: "crm" } }));
  log("input_resolved", at(200));
  log("tool_result", at(203, { content: [] }));
  assert.deepEqual(
    rows().map((row) => row.kind === "call" && row.workedMs),
    [5000],
  );
});

test("an event of an unknown type is passed over", () => {
  const { log, shown } = running();
  log("from_a_newer_server");
  assert.deepEqual(shown(), []);
});

test("the note that a summary is being written goes, however that ends", () => {
  const endings: [(run: ReturnType<typeof running>) => void, string[]][] = [
    [({ log }) => log("context_compacted", { summary: "In short" }), ["In short"]],
    [({ write }) => write("a", 1, "Hello"), ["Hello"]],
    [({ reply }) => reply("a", "Hello"), ["Hello"]],
    [({ log }) => log("run_failed"), ["failure"]],
  ];
  for (const [end, left] of endings) {
    const run = running();
    run.log("compaction_started");
    assert.deepEqual(run.shown(), ["marker"]);
    end(run);
    assert.deepEqual(run.shown(), left);
  }
});
