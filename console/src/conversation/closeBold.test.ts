import assert from "node:assert/strict";
import { test } from "node:test";
import { closeBold } from "./closeBold.ts";

test("open bold is closed, even halfway through its closing mark", () => {
  assert.equal(closeBold("It is **very "), "It is **very**");
  assert.equal(closeBold("これは**「必"), "これは**「必**");
  assert.equal(closeBold("これは**「必須」*"), "これは**「必須」**");
});

test("closed bold, arithmetic and code are left alone", () => {
  for (const text of ["これは**「必須」**です", "2**8", "a ** b", "`f(**a)`", "```\nf(**a"])
    assert.equal(closeBold(text), text);
});
