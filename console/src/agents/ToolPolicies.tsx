import { useState } from "react";
import { useTranslation } from "react-i18next";
import { Fold } from "../packages/Fold.tsx";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { Select } from "../ui/Select.tsx";
import type { Policies, Policy } from "./values.ts";

const POLICIES = ["allow", "require_approval", "deny"] as const;
const SHOWN = 30;

interface Props {
  grant: Policies;
  /** Undefined while they are unknown. */
  tools: { name: string; description: string }[] | undefined;
  change: (fields: Partial<Policies>) => void;
}

/** A rule for a tool that is not offered now stays in sight, and in the config. */
export function ToolPolicies({ grant, tools, change }: Props) {
  const { t } = useTranslation();
  const [search, setSearch] = useState("");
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
  const setRule = (name: string, policy: Policy | "default") => {
    if (policy === "default") change({ tools: grant.tools.filter((rule) => rule.name !== name) });
    else if (ruleFor(name))
      change({ tools: grant.tools.map((rule) => (rule.name === name ? { name, policy } : rule)) });
    else change({ tools: [...grant.tools, { name, policy }] });
  };
  const unlisted = grant.tools.filter((rule) => !tools?.some(({ name }) => name === rule.name));
  const rows = [
    ...unlisted.map(({ name }) => ({ name, description: tools ? t("agentTools.unlisted") : "" })),
    ...(tools ?? []),
  ];
  const found = rows.filter(
    ({ name }) => rows.length <= SHOWN || name.toLowerCase().includes(search.trim().toLowerCase()),
  );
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
        {found.slice(0, SHOWN).map(({ name, description }) => (
          <li key={name} className={ROW}>
            <div>
              <p className="verbatim font-medium">{name}</p>
              <p title={description} className="line-clamp-2 text-xs text-soft wrap-anywhere">
                {description}
              </p>
            </div>
            <Select<Policy | "default">
              label={t("agentTools.policyOf", { name })}
              hideLabel
              options={[usual, ...options]}
              value={ruleFor(name)?.policy ?? "default"}
              onChange={(policy) => setRule(name, policy)}
            />
          </li>
        ))}
      </ul>
      <RuleByName onAdd={(name) => ruleFor(name) || setRule(name, "require_approval")} />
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
