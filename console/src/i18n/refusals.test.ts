import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { inJapanese, REFUSALS } from "./refusals.ts";

test("the server still words each translated refusal that way", () => {
  const source = globSync(`${import.meta.dirname}/../../../src/roost/**/*.py`)
    .map((file) => readFileSync(file, "utf8"))
    .join("")
    .replace(/"\n\s*f?"/g, "");
  const outdated = Object.keys(REFUSALS).filter((english) =>
    english.split("*").some((piece) => !source.includes(piece)),
  );
  assert.deepEqual(outdated, []);
});

test("each problem keeps its field and its figures, and an unknown one stays as it is", () => {
  assert.equal(
    inJapanese("mcp[0].name: String should have at most 64 characters; model: is odd; very odd"),
    "mcp[0].name: 64 文字以内で入力してください。\nmodel: is odd; very odd",
  );
});
