import type { TFunction } from "i18next";
import { inJapanese } from "../i18n/refusals.ts";
import {
  GRANTS,
  maxOf,
  type Network,
  numberOf,
  SAMPLING,
  type ServedModel,
  schemaOf,
  tidyModel,
  type Values,
} from "./values.ts";

/** Messages by the path of their field, as the API writes it: `mcp[0].url`. The path "" is the whole form. */
export type Problems = Record<string, string | undefined>;

const HOST = /^(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)+$/;

export function slipsInModel(served: ServedModel, prefix: string, t: TFunction): Problems {
  const found: Problems = {};
  const note = (path: string, wrong: unknown, message: string) => {
    if (wrong) found[prefix + path] = message;
  };
  const model = tidyModel(served.model);
  note("model_provider_id", !served.model_provider_id, t("common.chooseOne"));
  for (const key of ["model", "max_tokens"] as const) note(`model.${key}`, !model[key], t("common.required"));
  if (model.format === "anthropic" && model.thinking?.type === "enabled") {
    const budget = model.thinking.budget_tokens;
    note(
      "model.thinking.budget_tokens",
      budget < 1024 || budget >= model.max_tokens,
      t("agentModel.budgetHint"),
    );
  }
  for (const key of SAMPLING) {
    const [value, max] = [numberOf(model[key] ?? 0), maxOf(model, key)];
    note(`model.${key}`, !(value >= 0 && value <= max), t("agentProblem.range", { max }));
  }
  note("model.extra_body", typeof model.extra_body === "string", t("agentProblem.schema"));
  return found;
}

/** The common slips, all at once and in the reader's language. The server has the last word. */
export function slipsIn(values: Values, t: TFunction): Problems {
  const found = slipsInModel(values, "", t);
  const note = (path: string, wrong: unknown, message: string) => {
    if (wrong) found[path] ??= message;
  };
  const checkHosts = (path: string, network: Network) => {
    if (network.type !== "allowlist") return;
    const host = network.hosts.find((each) => !HOST.test(each));
    note(`${path}.network.hosts`, network.hosts.length === 0, t("common.required"));
    note(`${path}.network.hosts`, host, t("agentProblem.host", { host }));
  };
  for (const [index, fallback] of values.fallbacks?.entries() ?? [])
    Object.assign(found, slipsInModel(fallback, `fallbacks[${index}].`, t));
  for (const kind of GRANTS) {
    const names = values[kind].map(({ name }) => name);
    for (const [index, name] of names.entries()) {
      const path = `${kind}[${index}].name`;
      note(path, !/^[a-z0-9-]{1,32}$/.test(name), t("agentProblem.name"));
      note(path, name === "parent", t("agentProblem.reserved"));
      note(path, names.indexOf(name) < index, t("agentProblem.taken"));
    }
  }
  for (const [index, { url }] of values.mcp.entries()) note(`mcp[${index}].url`, !url, t("common.required"));
  for (const [index, { network }] of values.sandboxes.entries()) checkHosts(`sandboxes[${index}]`, network);
  for (const [index, { network, timeout_secs }] of values.functions.entries()) {
    checkHosts(`functions[${index}]`, network);
    note(`functions[${index}].timeout_secs`, (timeout_secs ?? 0) > 300, t("agentGrant.timeoutHint"));
  }
  for (const [index, widget] of values.builtin.ask_user?.widgets.entries() ?? []) {
    if (widget.type !== "custom") continue;
    const path = `builtin.ask_user.widgets[${index}]`;
    note(`${path}.id`, !/^[a-z0-9_-]{1,64}$/.test(widget.id), t("agentProblem.widgetId"));
    for (const key of ["props", "answer"] as const)
      note(`${path}.${key}`, !schemaOf(widget[key]), t("agentProblem.schema"));
  }
  return found;
}

// The paths at which the form can show a message. The longest that fits comes first.
const PLACE = new RegExp(
  `^(${[
    /(fallbacks\[\d+\]\.)?model(_provider_id|\.(model|max_tokens|context_window|temperature|top_p|extra_body|thinking\.budget_tokens)|(?=[.:]))/
      .source,
    /fallbacks\[\d+\]/.source,
    /(mcp|skills|functions|sandboxes)\[\d+\](\.(name|url|timeout_secs|network\.hosts|http_credentials|tools\[\d+\]\.when))?/
      .source,
    /builtin\.ask_user(\.widgets\[\d+\]\.(id|description|props|answer))?/.source,
  ].join("|")})`,
);
const BY_HANDLE = {
  mcp: "mcp",
  fn: "functions",
  sandbox: "sandboxes",
  skills: "skills",
  functions: "functions",
} as const;

/** The tool's own name, if this is the name that the model sees for a tool of the grant at `path`. */
export function ownName(name: string, path: string, grant: string): string | undefined {
  const [handle] = Object.entries(BY_HANDLE).find(([, kind]) => path.startsWith(`${kind}[`)) ?? [];
  const prefix = `${handle}__${grant}__`;
  return (name.startsWith(prefix) && name.slice(prefix.length)) || undefined;
}

/** A grant that cannot work here is named by its handle, `mcp:crm`, rather than by its path. */
function withPath(message: string, values: Values): string {
  const [, widget, schema, why] =
    message.match(/^builtin:ask_user: The widget "(.+?)" has an unusable `(\w+)`\. (.*)/s) ?? [];
  const at = values.builtin.ask_user?.widgets.findIndex(
    (each) => each.type === "custom" && each.id === widget,
  );
  if (widget) return `builtin.ask_user.widgets[${at}].${schema}: ${why}`;
  const [, handle, name] = message.match(/^(mcp|fn|sandbox|skills|functions):(?: ")?([a-z0-9-]+)/) ?? [];
  if (!handle) return message.replace(/^builtin:/, "builtin.");
  const kind = BY_HANDLE[handle as keyof typeof BY_HANDLE];
  const index = values[kind].findIndex((each) => each.name === name);
  const grant = `${kind}[${index}]`;
  const rest = message.slice(message.indexOf(": ") + 2);
  const [, tool, flaw] = rest.match(/^the condition for "(.+?)": (.*)/s) ?? [];
  if (tool && kind !== "skills") {
    const rule = values[kind][index]?.tools.findIndex((each) => each.name === tool);
    return `${grant}.tools[${rule}].when: ${flaw}`;
  }
  if (rest.startsWith('the rule for "')) return `${grant}: ${rest}`;
  if (rest.startsWith("http_credentials: ")) return `${grant}.${rest}`;
  return `${grant}${kind === "mcp" ? ".url" : ""}: ${rest}`;
}

/** Puts each part of the server's refusal at its field, or at the nearest thing that holds the field. */
export function placed(refusal: string, values: Values, language: string): Problems {
  const found: Problems = {};
  for (const part of refusal.split(/; (?=[\w.[\]]+: )/)) {
    const message = withPath(part, values);
    const place = message.match(PLACE)?.[0] ?? "";
    const english = message.slice(place.length).replace(/^(\[\d+\])?(: |\.)/, "");
    const text = language === "ja" ? inJapanese(english) : english;
    found[place] = found[place] ? `${found[place]} ${text}` : text;
  }
  return found;
}
