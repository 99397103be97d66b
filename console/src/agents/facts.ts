import type { TFunction } from "i18next";
import {
  type Network,
  numberOf,
  type Pin,
  type Policies,
  SAMPLING,
  type ServedModel,
  schemaText,
  tidyModel,
  type Values,
} from "./values.ts";

/** One setting in words. Comparing two versions is comparing their facts by `key`. */
export interface Fact {
  key: string;
  group: string;
  label: string;
  text: string;
  /** What is compared, where two different settings can read alike. */
  identity: string;
  /** For a Tool's own Policy, the label of the fact that holds without it. */
  otherwise?: string;
}

/** `nameOf` names a provider or a package by its id. */
export function factsOf(values: Values, t: TFunction, nameOf: (id: string) => string): Fact[] {
  const facts: Fact[] = [];
  const under =
    (group: string) =>
    (label: string, text: string | number | null | undefined | false, id = "", otherwise?: string) => {
      if (text)
        facts.push({
          key: `${group}\n${label}`,
          group,
          label,
          text: text.toLocaleString(),
          identity: id + text,
          otherwise,
        });
    };
  type Note = ReturnType<typeof under>;
  const onOff = (on: boolean) => t(on ? "agentVersions.on" : "agentVersions.off");
  const notePolicies = (note: Note, grant: Policies) => {
    note(t("agentTools.defaultPolicy"), t(`policy.${grant.default_policy}`));
    for (const { name, policy, when } of grant.tools) {
      note(t("agentTools.policyOf", { name }), t(`policy.${policy}`), "", t("agentTools.defaultPolicy"));
      note(t("agentTools.conditionOf", { name }), when);
    }
  };
  const noteNetwork = (note: Note, network: Network) => {
    note(t("agentGrant.network"), t(`agentNetwork.${network.type}`));
    note(t("agentGrant.hosts"), network.type === "allowlist" && network.hosts.join("\n"));
  };
  const notePackage = (note: Note, id: string, pin: Pin) => {
    note(t("agentVersions.package"), nameOf(id), id);
    note(t("packages.version"), pin.type === "pinned" ? `v${pin.number}` : t("agentPackages.latest"));
  };
  const noteModel = (note: Note, served: ServedModel) => {
    const model = tidyModel(served.model);
    note(t("agentModel.provider"), nameOf(served.model_provider_id), served.model_provider_id);
    note(t("agentModel.title"), model.model);
    note(t("agentModel.max_tokens"), model.max_tokens);
    note(t("agentModel.context_window"), model.context_window ?? t("agentModel.automatic"));
    note(t("agentModel.images"), onOff(model.image_input === "supported"));
    const [thinking, effort] =
      model.format === "anthropic" ? [model.thinking, model.effort] : [null, model.reasoning_effort];
    note(t("agentModel.thinking"), thinking && t(`agentThinking.${thinking.type}`));
    note(
      t("agentModel.display"),
      thinking?.type === "adaptive" && thinking.display && t(`agentDisplay.${thinking.display}`),
    );
    note(t("agentModel.budget"), thinking?.type === "enabled" && thinking.budget_tokens);
    note(t("agentModel.effort"), effort && t(`agentEffort.${effort}`));
    for (const key of SAMPLING) note(t(`agentModel.${key}`), model[key] != null && `${numberOf(model[key])}`);
    note(t("agentModel.extra_body"), model.extra_body && schemaText(model.extra_body));
  };

  const { builtin } = values;
  let note = under(t("agentModel.title"));
  noteModel(note, values);
  for (const [index, fallback] of values.fallbacks?.entries() ?? [])
    noteModel(under(t("agentFallbacks.one", { number: index + 1 })), fallback);
  under(t("agents.instructions"))(t("agents.prompt"), values.system_prompt);

  for (const grant of values.mcp) {
    note = under(`${t("agentVersions.mcp")}: ${grant.name}`);
    note(t("agentMcp.url"), grant.url);
    notePolicies(note, grant);
  }
  for (const grant of values.skills)
    notePackage(under(`Skill: ${grant.name}`), grant.skill_id, grant.version);
  for (const { source, ...grant } of values.functions) {
    note = under(`Function: ${grant.name}`);
    if (source.type === "workspace") notePackage(note, source.function_id, source.version);
    else note(t("agentVersions.package"), t("agentPackages.platform", { name: source.package }));
    notePolicies(note, grant);
    noteNetwork(note, grant.network);
    note(t("agentGrant.timeout"), grant.timeout_secs);
    note(t("agentGrant.credentials"), grant.http_credentials.join("\n"));
  }
  for (const grant of values.sandboxes) {
    note = under(`Sandbox: ${grant.name}`);
    note(t("agentSandbox.release"), grant.environment.release);
    notePolicies(note, grant);
    noteNetwork(note, grant.network);
  }

  const widgets = builtin.ask_user?.widgets ?? [];
  note = under(t("agentForms.title"));
  for (const { type } of widgets) if (type !== "custom") note(t(`agentForms.${type}`), onOff(true));
  for (const widget of widgets) {
    if (widget.type !== "custom") continue;
    note = under(`${t("agentForms.custom")}: ${widget.id}`);
    for (const key of ["description", "props", "answer"] as const)
      note(t(`agentForms.${key}`), schemaText(widget[key]));
  }
  note = under(t("agentSession.title"));
  note(t("agentSession.attachments"), onOff(values.attachments.type === "enabled"));
  note(t("agentSession.data"), onOff(values.volume.data.type === "enabled"));
  note(t("agentSession.naming"), t(`agentSession.${builtin.session_display_name.when}`));
  return facts;
}

export interface Change extends Pick<Fact, "key" | "group" | "label"> {
  before?: string;
  after?: string;
}

export function changesBetween(before: Fact[], after: Fact[]): Change[] {
  const [old, now] = [
    new Map(before.map((fact) => [fact.key, fact])),
    new Map(after.map((fact) => [fact.key, fact])),
  ];
  return [...after, ...before.filter(({ key }) => !now.has(key))]
    .filter(({ key }) => old.get(key)?.identity !== now.get(key)?.identity)
    .map(({ key, group, label, otherwise }) => {
      const textIn = (facts: typeof old) => (facts.get(key) ?? facts.get(`${group}\n${otherwise}`))?.text;
      return { key, group, label, before: textIn(old), after: textIn(now) };
    });
}
