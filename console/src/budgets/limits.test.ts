import assert from "node:assert/strict";
import { test } from "node:test";
import { parseLimit, reachedOf, typedLimit } from "./limits.ts";

test("a limit is read in either width, with or without thousands separators", () => {
  const tokens = ["1,000,000", "１，５００", "２、０００", " 0 ", "　"];
  assert.deepEqual(
    tokens.map((typed) => parseLimit("tokens", typed)),
    [1e6, 1500, 2000, 0, null],
  );
  const costs = ["＄２５，０００．５０", "０。５", "0.00000001"];
  assert.deepEqual(
    costs.map((typed) => parseLimit("cost", typed)),
    [2_500_050_000_000, 5e7, 1],
  );
});

test("what might mean another amount is refused", () => {
  for (const typed of ["1,5", "0,500", "1,0000", ",100", "-1", "1e3", "1万", "9007199254740993"]) {
    assert.deepEqual([parseLimit("tokens", typed), parseLimit("cost", typed)], [undefined, undefined], typed);
  }
  assert.equal(parseLimit("model_calls", "1.5"), undefined);
});

test("a limit that is saved untouched stays what it was", () => {
  for (const limit of [null, 0, 1, 123_456_789_012_345]) {
    assert.equal(parseLimit("cost", typedLimit("cost", limit)), limit);
    assert.equal(parseLimit("tokens", typedLimit("tokens", limit)), limit);
  }
});

test("a limit is reached once it is met, and a limit of nothing is a limit", () => {
  const limits = { cost: 0, tokens: 11, model_calls: null };
  assert.deepEqual(reachedOf({ limits, spent: { cost: 0, tokens: 10, model_calls: 5 }, resets_at: null }), [
    "cost",
  ]);
});
