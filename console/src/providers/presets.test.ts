import assert from "node:assert/strict";
import { test } from "node:test";
import { accessOf, credentialsFrom, serviceAccountIn } from "./credentials.ts";
import { baseOf, formatIn, vertexUrl } from "./presets.ts";

test("the URL of a call gives its base and its format, and keeps its query", () => {
  const call = " https://a.example/openai/deployments/d/chat/completions?api-version=2024-10-21&next=/ ";
  assert.equal(baseOf(call), "https://a.example/openai/deployments/d?api-version=2024-10-21&next=/");
  assert.equal(formatIn(call), "openai_chat");
  assert.equal(formatIn("https://a.example/anthropic/v1/messages/"), "anthropic");
  assert.equal(formatIn("https://a.example/v1?then=/responses"), undefined);
});

test("each kind of Vertex AI location has its own host", () => {
  assert.deepEqual(
    ["global", "eu", "us-east5"].map((location) => vertexUrl("p", location)),
    [
      "https://aiplatform.googleapis.com/v1/projects/p/locations/global",
      "https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu",
      "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5",
    ],
  );
});

test("what was typed for another method is not sent", () => {
  const typed = { ...credentialsFrom({ type: "server_identity" }), api_key: "key", client_secret: "secret" };
  assert.equal(JSON.stringify(accessOf(typed)), '{"auth":{"type":"server_identity"}}');
});

test("only a service account's key file is taken", () => {
  for (const text of ["", "null", "[]", '{"type": "external_account"}', '{"type": "service_account"}'])
    assert.equal(serviceAccountIn(text), undefined);
});
