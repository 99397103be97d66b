import assert from "node:assert/strict";
import { test } from "node:test";
import { spansOf } from "./spans.ts";

test("a language is found by any of its names", async () => {
  for (const language of ["python", "py", "Python"])
    assert.deepEqual((await spansOf("def f(): ...", language))[0], ["def", "hljs-keyword"]);
});

test("the pieces are exactly the code, in a known language or not", async () => {
  const text = '{"a": "<b>&amp;\r\n\t日本語 😀", 1e400 @';
  for (const language of ["json", "html", "ts", "yaml", "cobol", "constructor"])
    assert.equal((await spansOf(text, language)).map(([piece]) => piece).join(""), text);
});
