import assert from "node:assert/strict";
import { test } from "node:test";
import { decode } from "./decode.ts";

const TEXT = "品名,数\r\n①,2\r\n";
const CP932 = Buffer.from("956996bc2c90940d0a87402c320d0a", "hex");

test("a CSV reads the same however it was saved", () => {
  const saved = [TEXT, `\ufeff${TEXT}`].flatMap((text) => [
    Buffer.from(text),
    Buffer.from(text, "utf16le"),
    Buffer.from(text, "utf16le").swap16(),
  ]);
  for (const bytes of [...saved, CP932]) assert.equal(decode(bytes, false), TEXT);
});

test("CP932 is found after kilobytes of ASCII", () => {
  const ascii = "a,1\n".repeat(5000);
  assert.equal(decode(Buffer.concat([Buffer.from(ascii), CP932]), false), ascii + TEXT);
});

test("a preview that ends inside a character drops it", () => {
  assert.equal(decode(Buffer.from("品名").subarray(0, 5), true), "品");
});

test("an archive is not text", () => {
  assert.equal(decode(Buffer.from("504b03041400000008000000", "hex"), false), null);
});
