import assert from "node:assert/strict";
import { test } from "node:test";
import { KEPT_CHARS, type Printed, withOutput } from "./printed.ts";

const frame = (text: string, replace = false, truncated = false) => ({
  call_id: "c",
  text,
  replace,
  truncated,
});

test("output that is sent again after a reconnect counts once", () => {
  const before = withOutput(withOutput(undefined, frame("a\n", true)), frame("b\n"));
  assert.equal(before.text, "a\nb\n");
  assert.deepEqual(withOutput(before, frame("a\nb\nc\n", true)), { text: "a\nb\nc\n", truncated: false });
});

test("output without end keeps only its end, even as one line", () => {
  let printed: Printed | undefined;
  for (let n = 0; n < 100; n++) printed = withOutput(printed, frame(`${"x".repeat(30_000)}${n}`));
  assert.deepEqual(
    [printed?.text.length, printed?.text.slice(-3), printed?.truncated],
    [KEPT_CHARS, "x99", true],
  );
});

test("the rest of a sequence that was cut is dropped", () => {
  assert.equal(withOutput(undefined, frame("1mred\nnext", true, true)).text, "next");
  assert.equal(withOutput(undefined, frame("1mred\x1b[0m next", true, true)).text, "\x1b[0m next");
});
