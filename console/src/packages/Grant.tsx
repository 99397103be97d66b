import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { Checkbox } from "../ui/Checkbox.tsx";
import { Section } from "../ui/Section.tsx";
import { Json } from "./Json.tsx";
import type { Kind, Source } from "./kinds.ts";
import type { Shown } from "./PackageFrame.tsx";

/** A grant's name is narrower than a package's, and "parent" is reserved. */
function grantName(name: string, kind: Kind): string {
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? [kind];
  const short = words.join("-").slice(0, 32);
  return short === "parent" ? `parent-${kind}` : short;
}

export const functionGrant = (name: string, source: Source) => ({
  functions: [{ name: grantName(name, "function"), source, default_policy: "allow" }],
});

export function Grant({ config, children }: { config: object; children?: ReactNode }) {
  const { t } = useTranslation();
  return (
    <Section title={t("packages.grant")} lead={t("packages.grantLead")}>
      <div className="flex flex-col gap-3">
        {children}
        <Json label={t("packages.grant")} value={config} />
      </div>
    </Section>
  );
}

export function PackageGrant({ kind, item, number }: Shown & { kind: Kind }) {
  const { t } = useTranslation();
  const [asked, setAsked] = useState<boolean>();
  const pinned = asked ?? number !== item.latest_version;
  const version: Schemas["WorkspaceSource"]["version"] = pinned
    ? { type: "pinned", number }
    : { type: "latest" };
  const config =
    kind === "skill"
      ? { skills: [{ name: grantName(item.name, kind), skill_id: item.id, version }] }
      : functionGrant(item.name, { type: "workspace", function_id: item.id, version });
  return (
    <Grant config={config}>
      <Checkbox label={t("packages.pin", { version: number })} isSelected={pinned} onChange={setAsked} />
    </Grant>
  );
}
