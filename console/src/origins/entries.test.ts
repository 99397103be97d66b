import assert from "node:assert/strict";
import { test } from "node:test";
import { entriesOf, originOf } from "./entries.ts";

test("a pasted list becomes the origins that browsers send", () => {
  const pasted =
    "HTTPS://App.example:443/\r\n\r\nhttps://app.example, ｈｔｔｐ：／／localhost:5173　https://例え.example *";
  assert.deepEqual(entriesOf(pasted), [
    "https://app.example",
    "http://localhost:5173",
    "https://xn--r8jz45g.example",
    "*",
  ]);
});

test("what is more or less than an origin is not taken for one", () => {
  const wrong = [
    "app.example",
    "https://*.example",
    "https://a.example/chat",
    "https://me@a.example",
    "ftp://a",
  ];
  assert.deepEqual(wrong.filter(originOf), []);
});
