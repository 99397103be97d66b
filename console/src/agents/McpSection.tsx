import { useQuery } from "@tanstack/react-query";
import { Globe, Plug, Server } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { Section } from "../ui/Section.tsx";
import { Select } from "../ui/Select.tsx";
import { useVaults, type Vault } from "../vaults/queries.ts";
import { VaultSearch } from "../vaults/VaultSearch.tsx";
import { AddMenu } from "./AddMenu.tsx";
import { GrantCards, type GrantProps, Text } from "./fields.tsx";
import { grantOptionsQuery } from "./queries.ts";
import { ToolPolicies } from "./ToolPolicies.tsx";
import { grantName, type McpGrant, type Part } from "./values.ts";

const STARTER_URL = "roost://starter";

export function McpSection({ value, onChange }: Part<McpGrant[]>) {
  const { t } = useTranslation();
  const local = useQuery(grantOptionsQuery(useWorkspace().id)).data?.local_mcp_urls ?? [];
  const add = (url: string) => {
    const name = grantName(url.replace(/^\w+:/, ""), "server", value);
    onChange([...value, { name, default_policy: "require_approval", tools: [], url }]);
  };
  return (
    <Section
      title={t("agentMcp.title")}
      lead={t("agentMcp.lead")}
      action={
        <AddMenu label={t("agentMcp.add")}>
          <MenuItem icon={Globe} onAction={() => add("")}>
            {t("agentMcp.remote")}
          </MenuItem>
          {local.map((url) => (
            <MenuItem key={url} icon={Server} onAction={() => add(url)}>
              {url === STARTER_URL ? t("agentMcp.starter") : url}
            </MenuItem>
          ))}
        </AddMenu>
      }
    >
      <GrantCards kind="mcp" value={value} onChange={onChange}>
        {(props) => <McpFields {...props} />}
      </GrantCards>
    </Section>
  );
}

function McpFields({ path, grant, change }: GrantProps<McpGrant>) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const [vault, setVault] = useState<Vault>();
  const { url } = grant;
  const isLocal = /^(stdio|roost):/.test(url);
  const { data, error, isFetching, refetch } = useQuery({
    queryKey: ["mcp-listing", workspace.id, url],
    queryFn: () =>
      body(
        api.POST("/v1/mcp-listings", {
          body: { url, vault_id: isLocal ? null : vault?.id },
          headers: inWorkspace(workspace.id),
        }),
      ),
    // Any other server is called, or started, only when someone asks.
    enabled: url === STARTER_URL,
  });
  const failed = data?.tools.length === 0 && data.problems.length > 0;
  return (
    <>
      <Text
        path={`${path}.url`}
        label={t("agentMcp.url")}
        placeholder="https://mcp.example.com/mcp"
        inputMode="url"
        value={url}
        onChange={(text) => change({ url: text.trim() })}
      />
      {url !== STARTER_URL && (
        <div className="col-span-full flex flex-col gap-3">
          {!isLocal && <ListingVault value={vault} onChange={setVault} />}
          <div className="flex flex-wrap items-center gap-3">
            <Button isDisabled={!url} isPending={isFetching} onPress={() => refetch()}>
              <Plug />
              {t("agentMcp.connect")}
            </Button>
            <span role="status" className="text-soft">
              {data && !failed && !error && t("agentMcp.found", { tools: data.tools.length })}
            </span>
          </div>
          <ErrorNotice error={error} title={t("agentMcp.failed")} />
          {!error && data && data.problems.length > 0 && (
            <Notice
              tone={failed ? "bad" : "wait"}
              role="alert"
              title={t(failed ? "agentMcp.failed" : "agentMcp.partial")}
            >
              {data.problems.join("\n")}
            </Notice>
          )}
        </div>
      )}
      <ToolPolicies path={path} grant={grant} tools={failed ? undefined : data?.tools} change={change} />
    </>
  );
}

function ListingVault({ value, onChange }: Part<Vault | undefined>) {
  const { t } = useTranslation();
  const [search, setSearch] = useState("");
  const { data: found = [], hasNextPage } = useVaults(search);
  const vaults = value && !found.some(({ id }) => id === value.id) ? [value, ...found] : found;
  if (vaults.length === 0 && !search) return null;
  return (
    <>
      {(hasNextPage || search) && <VaultSearch value={search} onChange={setSearch} />}
      <Select
        label={t("agentMcp.vault")}
        hint={t("agentMcp.vaultHint")}
        options={[
          { value: "none", label: t("agentMcp.noVault") },
          ...vaults.map((vault) => ({
            value: vault.id,
            label: vault.display_name || t("vaults.unnamed"),
            hint: vault.external_id ?? undefined,
          })),
        ]}
        value={value?.id ?? "none"}
        onChange={(id) => onChange(vaults.find((vault) => vault.id === id))}
      />
    </>
  );
}
