import assert from "node:assert/strict";
import { test } from "node:test";
import { type Item, inPlace, type Listing, tidy } from "./lineup.ts";

const due = (day: number) => ({ key: `${day}`, event: { expires_at: `2027-01-0${day}T00:00:00Z` } }) as Item;
const listing = (days: number[], whole = true): Listing => ({ items: days.map(due), total: 9, whole });
const after = (before: number[], now: Listing) =>
  inPlace(tidy(listing(before)), now).map(({ item, waits }) => (waits ? item.key : `(${item.key})`));

test("what is settled keeps its place, and what is new goes last however urgent", () => {
  assert.deepEqual(after([2, 3, 4], listing([1, 3])), ["(2)", "3", "(4)", "1"]);
});

test("what was pushed onto the next page is not taken for settled", () => {
  assert.deepEqual(after([3, 4, 5], listing([1, 2, 4], false)), ["(3)", "4", "5", "1", "2"]);
});
