import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useTranslation } from "react-i18next";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { Section } from "../ui/Section.tsx";
import { Select } from "../ui/Select.tsx";
import { GrantCards, NetworkFields } from "./fields.tsx";
import { grantOptionsQuery } from "./queries.ts";
import { ToolPolicies } from "./ToolPolicies.tsx";
import { grantName, type Part, type Values } from "./values.ts";

export function SandboxSection({ value, onChange }: Part<Values>) {
  const { t } = useTranslation();
  const { data: options, error } = useQuery(grantOptionsQuery(useWorkspace().id));
  const releases = options?.sandbox_releases ?? [];
  const setGrants = (sandboxes: Values["sandboxes"]) => onChange({ ...value, sandboxes });
  const add = () =>
    setGrants([
      ...value.sandboxes,
      {
        name: grantName("box", "sandbox", value.sandboxes),
        default_policy: "allow",
        tools: [],
        environment: { type: "platform", release: releases.at(-1) ?? "" },
        network: { type: "none" },
      },
    ]);
  const names = [
    "exec",
    ...(value.attachments.type === "enabled" ? (["copy_attachment", "attach"] as const) : []),
    ...(value.functions.length > 0 ? (["copy_from_volume", "copy_to_volume"] as const) : []),
  ] as const;
  const tools = names.map((name) => ({ name, description: t(`agentSandbox.${name}`) }));
  return (
    <Section
      title={t("agentSandbox.title")}
      lead={t("agentSandbox.lead")}
      action={
        <Button aria-label={t("agentSandbox.add")} isDisabled={releases.length === 0} onPress={add}>
          <Plus />
          {t("common.add")}
        </Button>
      }
    >
      <div className="flex flex-col gap-3">
        <ErrorNotice error={error} />
        {options?.sandbox_problem && (
          <Notice tone="wait" title={t("agentSandbox.unavailable")}>
            {options.sandbox_problem}
          </Notice>
        )}
        <GrantCards kind="sandboxes" value={value.sandboxes} onChange={setGrants}>
          {({ path, grant, change }) => (
            <>
              <Select
                label={t("agentSandbox.release")}
                options={[...new Set([...releases, grant.environment.release])].map((value) => ({
                  value,
                  label: value,
                }))}
                value={grant.environment.release}
                onChange={(release) => change({ environment: { type: "platform", release } })}
              />
              <NetworkFields path={path} value={grant.network} onChange={(network) => change({ network })} />
              <ToolPolicies path={path} grant={grant} tools={tools} change={change} />
            </>
          )}
        </GrantCards>
      </div>
    </Section>
  );
}
