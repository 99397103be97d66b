import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";
import { AddToAgent } from "../agents/AddToAgent.tsx";
import { grantName, type Values, withFunction, withSkill } from "../agents/values.ts";
import type { Schemas } from "../api/types.ts";
import { Checkbox } from "../ui/Checkbox.tsx";
import { Section } from "../ui/Section.tsx";
import { Json } from "./Json.tsx";
import type { Kind, Source } from "./kinds.ts";
import type { Shown } from "./PackageFrame.tsx";

interface Props {
  config: object;
  add: (values: Values) => Values;
  children?: ReactNode;
}

function Grant({ config, add, children }: Props) {
  const { t } = useTranslation();
  return (
    <Section title={t("packages.grant")} lead={t("packages.grantLead")} action={<AddToAgent add={add} />}>
      <div className="flex flex-col gap-3">
        {children}
        <Json label={t("packages.grant")} value={config} />
      </div>
    </Section>
  );
}

export function FunctionGrant({
  name,
  source,
  children,
}: {
  name: string;
  source: Source;
  children?: ReactNode;
}) {
  const config = { functions: [{ name: grantName(name, "function"), source, default_policy: "allow" }] };
  return (
    <Grant config={config} add={(values) => withFunction(values, name, source)}>
      {children}
    </Grant>
  );
}

export function PackageGrant({ kind, item, number }: Shown & { kind: Kind }) {
  const { t } = useTranslation();
  const [asked, setAsked] = useState<boolean>();
  const pinned = asked ?? number !== item.latest_version;
  const version: Schemas["WorkspaceSource"]["version"] = pinned
    ? { type: "pinned", number }
    : { type: "latest" };
  const pin = (
    <Checkbox label={t("packages.pin", { version: number })} isSelected={pinned} onChange={setAsked} />
  );
  if (kind === "function") {
    return (
      <FunctionGrant name={item.name} source={{ type: "workspace", function_id: item.id, version }}>
        {pin}
      </FunctionGrant>
    );
  }
  const config = { skills: [{ name: grantName(item.name, kind), skill_id: item.id, version }] };
  return (
    <Grant config={config} add={(values) => withSkill(values, item.name, item.id, version)}>
      {pin}
    </Grant>
  );
}
