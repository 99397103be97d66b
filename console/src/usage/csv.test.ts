import assert from "node:assert/strict";
import { test } from "node:test";
import { textCell } from "./csv.ts";

test("a name that a spreadsheet would run or rewrite is marked as text", () => {
  const names = ["=1+1", " =A1", "+81", "-x", "@here", "\tx", "＝1", "007", "1e5", "3/4", "Mar 1", "TRUE"];
  for (const name of names) assert.equal(textCell(name), `"'${name}"`);
});

test("any other name is only quoted", () => {
  for (const name of ["gpt-4o", "3月の請求", "a,b\nc", "May", "2nd line", ""]) {
    assert.equal(textCell(name), `"${name}"`);
  }
  assert.equal(textCell('say "hi"'), '"say ""hi"""');
});
