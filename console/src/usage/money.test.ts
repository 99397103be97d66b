import assert from "node:assert/strict";
import { test } from "node:test";
import { exactDollars, formatCost, parseDollars } from "./money.ts";

test("a price is read as people type it", () => {
  const typed = ["0.075", " $3 ", "１．１５", ".5", "0", "0.00000001", "10000"];
  assert.deepEqual(
    typed.map((each) => parseDollars(each)),
    [7_500_000, 3e8, 115_000_000, 5e7, 0, 1, 1e12],
  );
});

test("what is not a price is refused, not guessed at", () => {
  for (const typed of ["", ".", "-1", "1,5", "1e3", "0.000000001", "10000.01", "free"]) {
    assert.equal(parseDollars(typed), undefined, typed);
  }
});

test("a small cost never shows as nothing", () => {
  assert.deepEqual(
    [0, 4200, 123_456_789_000].map((cost) => formatCost(cost, "en")),
    ["$0.00", "$0.000042", "$1,234.57"],
  );
  assert.deepEqual([0, 1, 100e8, 15e7].map(exactDollars), ["0", "0.00000001", "100", "1.5"]);
});
