import assert from "node:assert/strict";
import { test } from "node:test";
import { ownName, placed } from "./problems.ts";
import { BLANK, withFunction, withSkill } from "./values.ts";

const files = { type: "platform", package: "files" } as const;
const values = withSkill(withFunction(withFunction(BLANK, "Files", files), "Files", files), "tax", "id", {
  type: "latest",
});

test("each part of a refusal goes to its field, or to what holds the field", () => {
  const refusal =
    "functions[1].network.hosts[3]: too long; functions[0].tools[2].policy: unknown; body: too big";
  assert.deepEqual(placed(refusal, values, "en"), {
    "functions[1].network.hosts": "too long",
    "functions[0]": "tools[2].policy: unknown",
    "": "body: too big",
  });
});

test("the model's name for a tool gives the tool's own, in its own grant only", () => {
  assert.equal(ownName("fn__files__write", "functions[1]", "files"), "write");
  assert.equal(ownName("mcp__other__find", "mcp[0]", "crm"), undefined);
});

test("a grant that the server names is found by that name", () => {
  assert.deepEqual(placed("fn:files-2: No such package.", values, "en"), {
    "functions[1]": "No such package.",
  });
  assert.deepEqual(placed('skills: "tax" pins version 9', values, "en"), {
    "skills[0]": '"tax" pins version 9',
  });
});
