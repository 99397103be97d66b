import assert from "node:assert/strict";
import { test } from "node:test";
import { exampleOf } from "./example.ts";

test("an example has the required arguments, with the values that the schema suggests", () => {
  const properties = {
    city: { type: ["null", "string"] },
    days: { type: "integer", minimum: 1 },
    unit: { enum: ["C", "F"] },
    exact: { type: "boolean", default: true },
    near: { anyOf: [{ type: "null" }, { $ref: "#/$defs/Point" }], default: null },
  };
  const schema = {
    properties: { ...properties, note: { type: "string" } },
    required: Object.keys(properties),
    $defs: { Point: { properties: { x: { type: "number" } } } },
  };
  assert.deepEqual(exampleOf(schema), { city: "", days: 1, unit: "C", exact: true, near: { x: 0 } });
});

test("a schema that says nothing gives no arguments", () => {
  assert.deepEqual(exampleOf({}), {});
});

test("a schema that refers to itself gives an example of bounded size", () => {
  const properties = Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`f${at}`, { $ref: "#" }]));
  assert.ok(JSON.stringify(exampleOf({ properties })).length < 20_000);
});
