import { TriangleAlert } from "lucide-react";
import { use, useState } from "react";
import { useTranslation } from "react-i18next";
import { Fold } from "../packages/Fold.tsx";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { Select } from "../ui/Select.tsx";
import { ProblemsContext, Text } from "./fields.tsx";
import { ownName } from "./problems.ts";
import type { Policies, Policy } from "./values.ts";

const POLICIES = ["allow", "require_approval", "deny"] as const;
const SHOWN = 30;

interface Props {
  path: string;
  grant: Policies & { name: string };
  /** Undefined while they are unknown. */
  tools: { name: string; description: string }[] | undefined;
  change: (fields: Partial<Policies>) => void;
}

/** A rule for a tool that is not offered now stays in sight, and in the config. */
export function ToolPolicies({ path, grant, tools, change }: Props) {
  const { t } = useTranslation();
  const [search, setSearch] = useState("");
  // Only Require approval can have a condition. One is kept here while its rule has another Policy.
  const [setAside] = useState(() => new Map<string, string | null | undefined>());
  const problems = use(ProblemsContext);
  const options = POLICIES.map((value) => ({
    value,
    label: t(`policy.${value}`),
    hint: t(`policyHint.${value}`),
  }));
  const usual = {
    value: "default",
    label: t("agentTools.default", { policy: t(`policy.${grant.default_policy}`) }),
  } as const;
  const ruleFor = (name: string) => grant.tools.find((rule) => rule.name === name);
  const put = (rule: Policies["tools"][number]) => {
    const old = ruleFor(rule.name);
    change({
      tools: old
        ? grant.tools.map((each) => (each === old ? { ...old, ...rule } : each))
        : [...grant.tools, rule],
    });
  };
  const setRule = (name: string, policy: Policy | "default") => {
    const old = ruleFor(name);
    if (old?.policy === "require_approval") setAside.set(name, old.when);
    if (policy === "default") change({ tools: grant.tools.filter((rule) => rule !== old) });
    else put({ name, policy, when: policy === "require_approval" ? setAside.get(name) : undefined });
  };
  const conditionPath = (name: string) =>
    `${path}.tools[${grant.tools.findIndex((rule) => rule.name === name)}].when`;
  const unlisted = grant.tools.filter((rule) => !tools?.some(({ name }) => name === rule.name));
  const warningFor = (name: string) => {
    const own = ownName(name, path, grant.name);
    if (own) return t("agentTools.modelName", { name: own });
    return tools && t("agentTools.unlisted");
  };
  const rows: { name: string; description?: string; warning?: string }[] = [
    ...unlisted.map(({ name }) => ({ name, warning: warningFor(name) })),
    ...(tools ?? []),
  ];
  const found = rows.filter(
    ({ name }) => rows.length <= SHOWN || name.toLowerCase().includes(search.trim().toLowerCase()),
  );
  // A refused condition comes into sight whatever the search, and stays there while it is mended.
  const [refused, setRefused] = useState<string>();
  const faulty = grant.tools.find(({ name }) => problems[conditionPath(name)])?.name;
  if (faulty && faulty !== refused) setRefused(faulty);
  const first = found.slice(0, SHOWN);
  const shown = rows.filter((row) => first.includes(row) || row.name === refused);
  return (
    <div className="col-span-full flex flex-col gap-2">
      {rows.length > SHOWN && (
        <Field
          type="search"
          label={t("agentTools.search")}
          hint={t("agentTools.shown", { shown: Math.min(found.length, SHOWN), all: rows.length })}
          value={search}
          onChange={setSearch}
        />
      )}
      <ul className="divide-y rounded-xl border">
        <li className={`${ROW} rounded-t-xl bg-side only:rounded-xl`}>
          <div>
            <p className="font-medium">{t("agentTools.defaultPolicy")}</p>
            <p className="text-xs text-soft">{t("agentTools.defaultHint")}</p>
          </div>
          <Select
            label={t("agentTools.defaultPolicy")}
            hideLabel
            options={options}
            value={grant.default_policy}
            onChange={(default_policy) => change({ default_policy })}
          />
        </li>
        {shown.map(({ name, description, warning }) => (
          <li key={name} className={ROW}>
            <div>
              <p className="verbatim font-medium">{name}</p>
              <p title={description} className="line-clamp-2 text-xs text-soft wrap-anywhere">
                {description}
              </p>
              {warning && (
                <p role="status" className="flex gap-1.5 text-xs text-bad wrap-anywhere">
                  <TriangleAlert className="mt-px size-3.5 shrink-0" />
                  {warning}
                </p>
              )}
            </div>
            <Select<Policy | "default">
              label={t("agentTools.policyOf", { name })}
              hideLabel
              options={[usual, ...options]}
              value={ruleFor(name)?.policy ?? "default"}
              onChange={(policy) => setRule(name, policy)}
            />
            {ruleFor(name)?.policy === "require_approval" && (
              <Text
                path={conditionPath(name)}
                label={t("agentTools.conditionOf", { name })}
                hint={t("agentTools.conditionHint")}
                placeholder="args.amount > 10000"
                rows={1}
                className="col-span-full pb-1 [&_label]:text-xs [&_label]:wrap-anywhere [&_textarea]:field-sizing-content [&_textarea]:resize-none [&_textarea]:font-mono"
                value={ruleFor(name)?.when ?? ""}
                onChange={(text) =>
                  put({ name, policy: "require_approval", when: text.trim() ? text : undefined })
                }
              />
            )}
          </li>
        ))}
      </ul>
      <RuleByName
        onAdd={(typed) => {
          const name = ownName(typed, path, grant.name) ?? typed;
          if (!ruleFor(name)) setRule(name, "require_approval");
        }}
      />
    </div>
  );
}

const ROW = "grid items-center gap-x-4 gap-y-2 px-3 py-2.5 sm:grid-cols-[minmax(0,1fr)_15rem]";

function RuleByName({ onAdd }: { onAdd: (name: string) => void }) {
  const { t } = useTranslation();
  const [name, setName] = useState("");
  const add = () => {
    if (name.trim()) onAdd(name.trim());
    setName("");
  };
  return (
    <Fold title={t("agentTools.byName")}>
      <Form onSubmit={add}>
        <div className="flex items-end gap-2">
          <Field
            label={t("agentTools.name")}
            className="flex-1"
            spellCheck="false"
            value={name}
            onChange={setName}
          />
          <Button type="submit" className="mb-0.5">
            {t("common.add")}
          </Button>
        </div>
      </Form>
    </Fold>
  );
}
