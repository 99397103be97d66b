import type { Schemas } from "../api/types.ts";
import { exactDollars, formatCost, parseDollars } from "../usage/money.ts";

/** A Member may always see what was spent. */
export type Budget = Schemas["Budget"] & { spent: Schemas["Spending"] };

export const MEASURES = ["cost", "tokens", "model_calls"] as const;
export type Measure = (typeof MEASURES)[number];

// In the API's units, just under the largest whole number that JSON keeps exact.
const MOST_DOLLARS = 90_000_000;
// A comma anywhere else may be meant as a decimal point.
const GROUPED = /^\$?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/;

/** What a person typed. Null is no limit, and undefined is not a limit at all. */
export function parseLimit(measure: Measure, typed: string): number | null | undefined {
  // A Japanese input method gives 、 and 。 for the keys of the comma and the point.
  const text = typed.normalize("NFKC").trim().replaceAll("、", ",").replaceAll("。", ".");
  if (!text) return null;
  const plain = GROUPED.test(text) ? text.replaceAll(",", "") : text;
  if (measure === "cost") return parseDollars(plain, MOST_DOLLARS);
  return /^\d+$/.test(plain) && Number.isSafeInteger(Number(plain)) ? Number(plain) : undefined;
}

/** A limit as it would be typed. */
export function typedLimit(measure: Measure, limit: number | null | undefined): string {
  if (typeof limit !== "number") return "";
  const text = measure === "cost" ? exactDollars(limit) : `${limit}`;
  return text.replace(/^\d+/, (whole) => Number(whole).toLocaleString("en"));
}

export const formatAmount = (measure: Measure, amount: number, language: string) =>
  measure === "cost" ? formatCost(amount, language) : amount.toLocaleString(language);

export const reachedOf = ({ limits, spent }: Budget) =>
  MEASURES.filter((measure) => spent[measure] >= (limits[measure] ?? Number.POSITIVE_INFINITY));
