import type { Schemas } from "../api/types.ts";
import type { Kind } from "./lines.ts";
import { exactDollars, parseDollars } from "./money.ts";

export type Rate = Schemas["Rate"];
export type Terms = Rate["terms"];

export const SUBJECTS = ["archive", "volume", "attachment"] as const;
export const TOKEN_PRICES = ["input", "output", "cache_read", "cache_write"] as const;
export const UNITS = {
  llm_tokens: "per_million_tokens",
  harness_runtime: "per_hour",
  function_runtime: "per_hour",
  sandbox_runtime: "per_hour",
  storage: "per_gib_month",
  volume_write: "per_gib",
} as const satisfies Record<Kind, string>;

/** A rate as its form holds it. `name` is the model, class or subject. Empty stands for null. */
export interface Draft extends Record<"name" | "provider" | "price" | (typeof TOKEN_PRICES)[number], string> {
  kind: Kind;
}

export const BLANK: Draft = {
  kind: "llm_tokens",
  name: "",
  provider: "",
  price: "",
  input: "",
  output: "",
  cache_read: "",
  cache_write: "",
};

const typed = (price: number | null) => (price === null ? "" : exactDollars(price));

export function draftOf(terms: Terms): Draft {
  const draft = { ...BLANK, kind: terms.kind };
  switch (terms.kind) {
    case "llm_tokens":
      for (const name of TOKEN_PRICES) draft[name] = typed(terms.per_million_tokens[name]);
      return { ...draft, name: terms.model, provider: terms.model_provider_id ?? "" };
    case "sandbox_runtime":
      return { ...draft, name: terms.class ?? "", price: typed(terms.per_hour) };
    case "storage":
      return { ...draft, name: terms.subject ?? "", price: typed(terms.per_gib_month) };
    case "volume_write":
      return { ...draft, price: typed(terms.per_gib) };
    default:
      return { ...draft, price: typed(terms.per_hour) };
  }
}

/** For a draft whose fields the form has checked. */
export function termsOf(draft: Draft): Terms {
  const { kind, name } = draft;
  const price = Number(parseDollars(draft.price));
  switch (kind) {
    case "llm_tokens":
      return {
        kind,
        model: name,
        model_provider_id: draft.provider || null,
        per_million_tokens: {
          input: Number(parseDollars(draft.input)),
          output: Number(parseDollars(draft.output)),
          cache_read: parseDollars(draft.cache_read) ?? null,
          cache_write: parseDollars(draft.cache_write) ?? null,
        },
      };
    case "sandbox_runtime":
      return { kind, class: name.trim() || null, per_hour: price };
    case "storage":
      return { kind, subject: SUBJECTS.find((subject) => subject === name) ?? null, per_gib_month: price };
    case "volume_write":
      return { kind, per_gib: price };
    default:
      return { kind, per_hour: price };
  }
}

export const applyAlike = (a: Draft, b: Draft) =>
  a.kind === b.kind &&
  a.provider === b.provider &&
  a.name.trim().toLowerCase() === b.name.trim().toLowerCase();
