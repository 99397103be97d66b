import type { Schemas } from "../api/types.ts";
import { parseExactly } from "./exact.ts";

export type Version = Schemas["AgentVersion"];
type Config = Schemas["Config"];
export type McpGrant = Config["mcp"][number];
export type SkillGrant = Config["skills"][number];
export type FunctionGrant = Config["functions"][number];
export type SandboxGrant = Config["sandboxes"][number];
export type Policies = Pick<McpGrant, "default_policy" | "tools">;
export type Policy = Policies["default_policy"];
export type Network = SandboxGrant["network"];
export type Pin = SkillGrant["version"];

/** Text once someone has typed in it, since half-typed JSON must be kept too. */
type Schema = Record<string, unknown> | string;
export type CustomWidget = Omit<Schemas["CustomWidget"], "props" | "answer"> & {
  props: Schema;
  answer: Schema;
};
export type Widget = Schemas["StockWidget"] | CustomWidget;

/** Text while it is not a number as JSON writes it, such as "0." on the way to "0.5". */
type Decimal = number | string;
type Typed<Stored> = Stored extends unknown
  ? Omit<Stored, "context_window" | "temperature" | "top_p" | "extra_body"> & {
      context_window?: number;
      temperature?: Decimal | null;
      top_p?: Decimal | null;
      extra_body?: Schema | null;
    }
  : never;
export type Model = Typed<Config["model"]>;

/** The Agent's first model, or one of its fallbacks. */
export interface ServedModel {
  model_provider_id: string;
  model: Model;
}

/** What the form holds. It is the config itself, so whatever nobody touches is published as it was. */
export interface Values extends Omit<Config, "builtin" | "model" | "fallbacks">, ServedModel {
  fallbacks?: ServedModel[];
  builtin: Omit<Config["builtin"], "ask_user"> & { ask_user: { widgets: Widget[] } | null };
}

export interface Part<Value> {
  value: Value;
  onChange: (value: Value) => void;
}

export const GRANTS = ["mcp", "skills", "functions", "sandboxes"] as const;
export const SAMPLING = ["temperature", "top_p"] as const;
export const STOCK_WIDGETS = ["select", "text", "confirm"] as const;

export const BLANK: Values = {
  model_provider_id: "",
  model: {
    format: "anthropic",
    model: "",
    max_tokens: 8192,
    image_input: "supported",
    thinking: null,
    effort: null,
  },
  system_prompt: null,
  mcp: [],
  skills: [],
  sandboxes: [],
  functions: [],
  volume: { data: { type: "disabled" } },
  attachments: { type: "disabled" },
  builtin: { session_display_name: { when: "never" }, ask_user: null },
};

export const valuesOf = (version: Version | null): Values =>
  version ? { model_provider_id: version.model_provider_id, ...version.config } : BLANK;

/** Each format refuses the others' reasoning settings. Every other key is kept. */
export function inFormat(old: Model, format: Model["format"]): Model {
  if (old.format === format) return old;
  if (old.format !== "anthropic" && format !== "anthropic")
    return { ...old, format, reasoning_effort: old.reasoning_effort ?? null };
  const { thinking, effort, reasoning_effort, ...shared } = {
    thinking: null,
    effort: null,
    reasoning_effort: null,
    ...old,
  };
  return format === "anthropic"
    ? { ...shared, format, thinking: null, effort: null }
    : { ...shared, format, reasoning_effort: null };
}

export const maxOf = (model: Model, key: (typeof SAMPLING)[number]) =>
  key === "temperature" && model.format !== "anthropic" ? 2 : 1;

/** Through JSON, because `parseExactly` keeps the server's `1.0` as raw JSON. */
export const decimalText = (value: Decimal | null | undefined) =>
  typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);

export function decimalOf(typed: string): Decimal | undefined {
  if (!typed.trim()) return undefined;
  return JSON.stringify(Number(typed)) === typed && typed !== "null" ? Number(typed) : typed;
}

/** Takes full-width digits and a decimal comma. NaN unless it is a number. */
export const numberOf = (value: Decimal) =>
  Number(decimalText(value).normalize("NFKC").replace(/[,。]/, "."));

/** A grant's name is narrower than a package's, "parent" is reserved, and no two of a kind may share one. */
export function grantName(wanted: string, kind: string, taken: { name: string }[] = []): string {
  const words = (wanted.toLowerCase().match(/[a-z0-9]+/g) ?? [kind]).join("-");
  const stem = words === "parent" ? `parent-${kind}` : words;
  let name = stem.slice(0, 32);
  for (let n = 2; taken.some((each) => each.name === name); n++) name = `${stem.slice(0, 28)}-${n}`;
  return name;
}

export const withSkill = (values: Values, name: string, skill_id: string, version: Pin): Values => ({
  ...values,
  skills: [...values.skills, { name: grantName(name, "skill", values.skills), skill_id, version }],
});

export const withFunction = (values: Values, name: string, source: FunctionGrant["source"]): Values => ({
  ...values,
  functions: [
    ...values.functions,
    {
      name: grantName(name, "function", values.functions),
      default_policy: "allow",
      tools: [],
      source,
      timeout_secs: null,
      network: { type: "none" },
      http_credentials: [],
    },
  ],
});

export const schemaText = (schema: Schema) =>
  typeof schema === "string" ? schema : JSON.stringify(schema, null, 2);

/** Undefined unless it is a JSON object. */
export function schemaOf(schema: Schema): Record<string, unknown> | undefined {
  if (typeof schema !== "string") return schema;
  try {
    return schema.trim().startsWith("{") ? parseExactly(schema) : undefined;
  } catch {
    return undefined;
  }
}

const filled = (lines: string[]) => lines.map((line) => line.trim()).filter(Boolean);

const tidyNetwork = (network: Network): Network =>
  network.type === "allowlist"
    ? { ...network, hosts: filled(network.hosts).map((host) => host.toLowerCase()) }
    : network;

const tidyWidget = (widget: Widget): Widget =>
  widget.type === "custom"
    ? {
        ...widget,
        props: schemaOf(widget.props) ?? widget.props,
        answer: schemaOf(widget.answer) ?? widget.answer,
      }
    : widget;

export function tidyModel(model: Model): Model {
  const tidied = { ...model };
  for (const key of SAMPLING) if (typeof model[key] === "string") tidied[key] = numberOf(model[key]);
  if (typeof model.extra_body === "string")
    tidied.extra_body = schemaOf(model.extra_body) ?? (model.extra_body.trim() || undefined);
  return tidied;
}

/** Without what typing leaves behind: blank lines in a list, and JSON as text. */
export function tidy(values: Values): Values {
  const { ask_user } = values.builtin;
  return {
    ...values,
    model: tidyModel(values.model),
    fallbacks: values.fallbacks?.map((fallback) => ({ ...fallback, model: tidyModel(fallback.model) })),
    sandboxes: values.sandboxes.map((grant) => ({ ...grant, network: tidyNetwork(grant.network) })),
    functions: values.functions.map((grant) => ({
      ...grant,
      network: tidyNetwork(grant.network),
      http_credentials: filled(grant.http_credentials),
    })),
    builtin: {
      ...values.builtin,
      ask_user: ask_user && { ...ask_user, widgets: ask_user.widgets.map(tidyWidget) },
    },
  };
}
