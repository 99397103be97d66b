import assert from "node:assert/strict";
import { test } from "node:test";
import { elements, indent, members } from "./json.ts";

test("indenting matches the usual layout", () => {
  const value = { a: [1, { b: null }, [], {}], 'c":,{': 'x\\"}]', d: true };
  assert.equal(indent(JSON.stringify(value)), JSON.stringify(value, null, 2));
});

test("indenting keeps what parsing would change", () => {
  assert.equal(indent('{"2":9007199254740993,"1":1.0}'), '{\n  "2": 9007199254740993,\n  "1": 1.0\n}');
});

test("members are found past nested keys of the same name", () => {
  const found = members('{"x":{"id":1,"y":[",",{}]},"":"}","id" : 9007199254740993,"z":{}}');
  assert.deepEqual(
    [...found],
    [
      ["x", '{"id":1,"y":[",",{}]}'],
      ["", '"}"'],
      ["id", "9007199254740993"],
      ["z", "{}"],
    ],
  );
  assert.equal(members("{}").size, 0);
});

test("a string of a million escapes is one token", () => {
  const long = JSON.stringify("\n".repeat(1_000_000));
  assert.equal(members(`{"text":${long}}`).get("text"), long);
});

test("an array's elements keep their text, whatever they hold", () => {
  const texts = ['"a,]"', "[1, [2]]", '{"b": [3, 4]}', "[]", "9007199254740993"];
  assert.deepEqual(elements(`[ ${texts.join(" , ")} ]`), texts);
  assert.deepEqual(elements("[ ]"), []);
});
