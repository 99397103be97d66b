import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { Package as Box, Upload } from "lucide-react";
import { useTranslation } from "react-i18next";
import {
  functionVersionQuery,
  KINDS,
  type Kind,
  type Package,
  platformQuery,
  titleOf,
} from "../packages/kinds.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { MenuItem } from "../ui/Menu.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Section } from "../ui/Section.tsx";
import { Select } from "../ui/Select.tsx";
import { AddMenu } from "./AddMenu.tsx";
import {
  COLUMNS,
  Count,
  FoldedFields,
  GrantCards,
  type GrantProps,
  Lines,
  NetworkFields,
} from "./fields.tsx";
import { packagesQuery } from "./queries.ts";
import { ToolPolicies } from "./ToolPolicies.tsx";
import { type FunctionGrant, type Part, type Pin, type Values, withFunction, withSkill } from "./values.ts";

const LINK = "text-accent hover:underline";
const LATEST = { type: "latest" } as const;

const usePackages = (kind: Kind) => useQuery(packagesQuery(kind, useWorkspace().id));
const usePackage = (kind: Kind, id: string | undefined) =>
  usePackages(kind).data?.find((each) => each.id === id);

export function SkillSection({ value, onChange }: Part<Values>) {
  const { t } = useTranslation();
  return (
    <Section
      title={t("agentPackages.skills")}
      lead={t("agentPackages.skillsLead")}
      action={
        <AddMenu label={t("agentPackages.addSkill")}>
          <PackageItems kind="skill" onAdd={({ name, id }) => onChange(withSkill(value, name, id, LATEST))} />
        </AddMenu>
      }
    >
      <ErrorNotice error={usePackages("skill").error} />
      <GrantCards
        kind="skills"
        value={value.skills}
        onChange={(skills) => onChange({ ...value, skills })}
        about={(grant) => <PackageLink kind="skill" id={grant.skill_id} />}
      >
        {({ grant, change }) => (
          <VersionChoice
            kind="skill"
            id={grant.skill_id}
            value={grant.version}
            onChange={(version) => change({ version })}
          />
        )}
      </GrantCards>
    </Section>
  );
}

export function FunctionSection({ value, onChange }: Part<Values>) {
  const { t } = useTranslation();
  const platform = useQuery(platformQuery).data ?? [];
  return (
    <Section
      title={t("agentPackages.functions")}
      lead={t("agentPackages.functionsLead")}
      action={
        <AddMenu label={t("agentPackages.addFunction")}>
          {platform.map(({ name }) => (
            <MenuItem
              key={name}
              icon={Box}
              onAction={() => onChange(withFunction(value, name, { type: "platform", package: name }))}
            >
              {t("agentPackages.platform", { name })}
            </MenuItem>
          ))}
          <PackageItems
            kind="function"
            onAdd={({ name, id }) =>
              onChange(withFunction(value, name, { type: "workspace", function_id: id, version: LATEST }))
            }
          />
        </AddMenu>
      }
    >
      <ErrorNotice error={usePackages("function").error} />
      <GrantCards
        kind="functions"
        value={value.functions}
        onChange={(functions) => onChange({ ...value, functions })}
        about={({ source }) =>
          source.type === "workspace" ? (
            <PackageLink kind="function" id={source.function_id} />
          ) : (
            <Link to="/functions/platform/$name" params={{ name: source.package }} className={LINK}>
              {t("agentPackages.platform", { name: source.package })}
            </Link>
          )
        }
      >
        {(props) => <FunctionFields {...props} />}
      </GrantCards>
    </Section>
  );
}

function FunctionFields({ path, grant, change }: GrantProps<FunctionGrant>) {
  const { t } = useTranslation();
  const { source } = grant;
  return (
    <>
      {source.type === "workspace" && (
        <VersionChoice
          kind="function"
          id={source.function_id}
          value={source.version}
          onChange={(version) => change({ source: { ...source, version } })}
        />
      )}
      <ToolPolicies path={path} grant={grant} tools={useTools(source)} change={change} />
      <div className="col-span-full -mt-3">
        <FoldedFields
          paths={["network", "timeout_secs", "http_credentials"].map((key) => `${path}.${key}`)}
          title={t("agentGrant.limits", { network: t(`agentNetwork.${grant.network.type}`) })}
        >
          <div className={COLUMNS}>
            <NetworkFields path={path} value={grant.network} onChange={(network) => change({ network })} />
            <Count
              path={`${path}.timeout_secs`}
              label={t("agentGrant.timeout")}
              hint={t("agentGrant.timeoutHint")}
              value={grant.timeout_secs ?? 0}
              onChange={(seconds) => change({ timeout_secs: seconds || null })}
            />
          </div>
          <Lines
            path={`${path}.http_credentials`}
            label={t("agentGrant.credentials")}
            hint={t("agentGrant.credentialsHint")}
            placeholder="https://api.example.com"
            value={grant.http_credentials}
            onChange={(http_credentials) => change({ http_credentials })}
          />
        </FoldedFields>
      </div>
    </>
  );
}

/** Folded away, until there is a problem inside. */
function useTools(source: FunctionGrant["source"]) {
  const own = source.type === "workspace" ? source : undefined;
  const item = usePackage("function", own?.function_id);
  const number = own?.version.type === "pinned" ? own.version.number : item?.latest_version;
  const version = useQuery({ ...functionVersionQuery(item?.id ?? "", number ?? 0), enabled: !!item }).data;
  const platform = useQuery(platformQuery).data;
  return (
    source.type === "platform" ? platform?.find(({ name }) => name === source.package) : version?.manifest
  )?.functions;
}

function PackageItems({ kind, onAdd }: { kind: Kind; onAdd: (item: Package) => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  return (
    <>
      {usePackages(kind).data?.map((item) => (
        <MenuItem key={item.id} icon={KINDS[kind].icon} onAction={() => onAdd(item)}>
          {titleOf(item)}
        </MenuItem>
      ))}
      <MenuItem icon={Upload} onAction={() => navigate({ to: KINDS[kind].home })}>
        {t(`agentPackages.${kind}Upload`)}
      </MenuItem>
    </>
  );
}

function PackageLink({ kind, id }: { kind: Kind; id: string }) {
  const item = usePackage(kind, id);
  if (!item) return null;
  return (
    <Link to={KINDS[kind].page} params={{ id }} className={LINK}>
      {titleOf(item)}
    </Link>
  );
}

function VersionChoice({ kind, id, value, onChange }: Part<Pin> & { kind: Kind; id: string }) {
  const { t } = useTranslation();
  const pinned = value.type === "pinned" ? value.number : 0;
  const newest = Math.max(usePackage(kind, id)?.latest_version ?? 0, pinned);
  return (
    <Select
      label={t("packages.version")}
      options={[
        { value: "0", label: t("agentPackages.latest"), hint: t("agentPackages.latestHint") },
        ...Array.from({ length: newest }, (_, older) => ({
          value: `${newest - older}`,
          label: `v${newest - older}`,
        })),
      ]}
      value={`${pinned}`}
      onChange={(number) => onChange(number === "0" ? LATEST : { type: "pinned", number: Number(number) })}
    />
  );
}
