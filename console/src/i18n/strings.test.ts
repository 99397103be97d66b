import assert from "node:assert/strict";
import { test } from "node:test";
import { en, ja } from "./translation.ts";

const flatten = (strings: typeof en) =>
  Object.entries(strings).flatMap(([group, texts]) =>
    Object.entries(texts).map(([name, text]) => [`${group}.${name}`, text] as const),
  );

const placeholders = (strings: typeof en) =>
  Object.fromEntries(flatten(strings).map(([key, text]) => [key, text?.match(/{{\w+}}/g)?.sort() ?? []]));

test("both languages have the same placeholders", () => {
  assert.deepEqual(placeholders(ja), placeholders(en));
});

test("no string is missing or blank in either language", () => {
  assert.deepEqual(
    [...flatten(en), ...flatten(ja)].filter(([, text]) => !text?.trim()),
    [],
  );
});

test("only the product's nouns stay in English", () => {
  const nouns =
    /\b(Session Volume|Session|Agent|Tool|Run|Vault|Credential|Workspace|Member|Policy|Event|Sandbox|Archive|Skill|Function|Volume|Temporary|Data|Thinking|Roost|v{{version}})/;
  const untranslated = flatten(ja).filter(([, text]) => /^[ -~]+$/.test(text) && text.replace(nouns, ""));
  assert.deepEqual(untranslated, []);
});
