import assert from "node:assert/strict";
import { test } from "node:test";
import { flawIn } from "./edited.ts";

test("arguments that run as they read have no flaw", () => {
  for (const json of [
    " { } ",
    '{"id": 9007199254740993, "rate": 1.50, "tiny": -1.0E-7, "zero": 0.0, "text": "0.10000000000000000001"}',
    '{"a": {"a": 1, "b": {}}, "b": [{"a": 1}, {"a": 2}]}',
  ])
    assert.equal(flawIn(json), undefined, json);
});

test("what the server would read differently is caught", () => {
  const flawed = {
    '{"a": 1}, "scope": "session"': "syntax",
    null: "notObject",
    "[{}]": "notObject",
    '{"to": {"yen": 1, "x": {}, "\\u0079en": 9}}': "repeated",
    '{"yen": [0.10000000000000000001]}': "inexact",
    '{"yen": 9007199254740993.0}': "inexact",
    '{"yen": 1e999}': "inexact",
    '{"yen": 1e-999}': "inexact",
  };
  for (const [json, kind] of Object.entries(flawed)) assert.equal(flawIn(json)?.kind, kind, json);
});
