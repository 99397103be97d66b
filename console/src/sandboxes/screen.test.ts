import assert from "node:assert/strict";
import { test } from "node:test";
import { screen } from "./screen.ts";

test("colours, titles, links and bells leave only their text", () => {
  assert.equal(screen("\x1b[1;38;5;9m赤\x1b(B\x1b[m\tok\x07\x00"), "赤\tok");
  assert.equal(screen("\x1b]0;title\x07\x1b]8;;https://a.test\x1b\\link\x1b]8;;\x1b\\\x1b[?25h"), "link");
});

test("a line that is drawn again shows its last state", () => {
  assert.equal(screen("10%\r55%\r100%\r\ndone\r\n"), "100%\ndone\n");
  assert.equal(screen("downloading\r\x1b[Kok"), "ok");
  assert.equal(screen("downloading\x1b[2K\x1b[1Gok"), "ok");
  assert.equal(screen("\b🙂|\b/\b-"), "🙂-");
});

test("no part of a sequence shows while it arrives", () => {
  const whole = "ok\x1b[38;5;9m\x1b]0;title\x1b\\\x1b(B";
  for (let end = 2; end <= whole.length; end++) assert.equal(screen(whole.slice(0, end)), "ok");
});

test("a sequence that never ends hides no later line", () => {
  assert.equal(screen("a\x1b]0;title\nb"), "a\nb");
});
