import assert from "node:assert/strict";
import { test } from "node:test";
import { formatDuration } from "./duration.ts";

test("a duration takes the units that suit it", () => {
  assert.deepEqual(
    [40, 3240, 59_960, 125_000, 3_720_000].map((ms) => formatDuration(ms, "en")),
    ["40 ms", "3.2 sec", "1 min 0 sec", "2 min 5 sec", "1 hr 2 min"],
  );
  assert.equal(formatDuration(3240, "ja"), "3.2 秒");
});
