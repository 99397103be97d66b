import assert from "node:assert/strict";
import { test } from "node:test";
import type { Tokens } from "marked";
import { closeMarks } from "./closeMarks.ts";
import { parse, type Repair } from "./parse.ts";

const parts = (text: string, repair?: Repair) =>
  (parse(text, repair)[0] as Tokens.Paragraph).tokens.map(({ type, raw }) => [type, raw]);

test("an address ends at Japanese punctuation", () => {
  assert.deepEqual(parts("詳細はhttps://example.com/a。次へ")[1], ["link", "https://example.com/a"]);
});

test("Markdown between tags is read", () => {
  assert.deepEqual(parts("<div>**a**</div>")[1], ["strong", "**a**"]);
});

test("a footnote's text is kept", () => {
  assert.deepEqual(parts("[^1]: Ibid."), [
    ["footnote", "[^1]"],
    ["text", ": Ibid."],
  ]);
});

test("marks are closed only while the text is unfinished", () => {
  assert.deepEqual(parts("Run `npm te", closeMarks)[1], ["codespan", "`npm te`"]);
  assert.deepEqual(parts("Run `npm te"), [["text", "Run `npm te"]]);
});

test("tangled text is left as it was written", () => {
  for (const piece of ["*a ", "_a ", "~~a ", ">", "- "]) {
    const text = `${piece.repeat(5000)}end`;
    assert.deepEqual(parts(text), [["escape", text]], piece);
  }
});

test("nesting is read to a depth that a page can hold", () => {
  assert.equal(parse(`${"> ".repeat(20)}a`)[0]?.type, "blockquote");
  for (const text of [`${">".repeat(100)}a`, `${"*".repeat(200)}a${"*".repeat(200)}`])
    assert.deepEqual(parts(text), [["escape", text]]);
});

test("a table may have short rows, but not more cells than characters", () => {
  const table = (columns: number, rows: number) =>
    parse(`${"|a".repeat(columns)}\n${"|-".repeat(columns)}\n${"a\n".repeat(rows)}`)[0]?.type;
  assert.equal(table(4, 3), "table");
  assert.equal(table(1000, 2000), "paragraph");
});

test("a long paragraph full of ordinary marks is still read", () => {
  const found = parts("これは**「必須」**です。Set max_open_files to 2 * 3. ".repeat(400));
  assert.equal(found.filter(([type]) => type === "strong").length, 400);
});
