import { queryOptions, useQuery } from "@tanstack/react-query";
import { Globe, Pencil } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { usePages } from "../api/paging.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { areSame, DEFAULT_SCOPES, ScopeChoices, ScopeList } from "../keys/scopes.tsx";
import { Page } from "../shell/Page.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Badge } from "../ui/Badge.tsx";
import { IconButton } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { entriesOf, MAX_ORIGINS, originOf } from "./entries.ts";

type Agent = Schemas["Agent"];
type Security = Schemas["AgentSecurity-Output"];

const originsQuery = (agent_id: string) =>
  queryOptions({
    queryKey: ["origins", agent_id],
    queryFn: () => body(api.GET("/v1/agents/{agent_id}/security", { params: { path: { agent_id } } })),
  });

export function OriginsPage() {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const agents = usePages(["agents", workspace.id, "pages"], (query) =>
    api.GET("/v1/agents", { params: { query }, headers: inWorkspace(workspace.id) }),
  );
  return (
    <Page title={t("nav.origins")} lead={t("origins.lead")}>
      <Table
        label={t("nav.origins")}
        rows={agents}
        rowKey={(agent) => agent.id}
        columns={[
          { header: t("origins.agent"), cell: (agent) => agent.name },
          { header: t("nav.origins"), cell: (agent) => <Origins agent={agent} /> },
          { header: t("origins.scopes"), cell: (agent) => <DefaultScopes agent={agent} /> },
        ]}
        actions={(agent) => <Edit agent={agent} />}
        empty={<Blank icon={Globe} title={t("origins.noAgent")} text={t("origins.noAgentHint")} />}
      />
    </Page>
  );
}

function Origins({ agent }: { agent: Agent }) {
  const { t } = useTranslation();
  const { data, error } = useQuery(originsQuery(agent.id));
  if (!data) return <ErrorNotice error={error} />;
  const origins = data.allowed_origins;
  if (origins.length === 0) return <span className="text-soft">{t("origins.none")}</span>;
  if (origins.includes("*")) return <Badge tone="wait">{t("origins.any")}</Badge>;
  return <p className="verbatim">{origins.join("\n")}</p>;
}

function DefaultScopes({ agent }: { agent: Agent }) {
  const { data } = useQuery(originsQuery(agent.id));
  return data && <ScopeList scopes={data.default_token_scopes ?? DEFAULT_SCOPES} />;
}

function Edit({ agent }: { agent: Agent }) {
  const { t } = useTranslation();
  const { data } = useQuery(originsQuery(agent.id));
  const [open, setOpen] = useState(false);
  const label = t("origins.edit", { name: agent.name });
  return (
    <>
      <IconButton icon={Pencil} label={label} isDisabled={!data} onPress={() => setOpen(true)} />
      {open && data && <EditDialog agent={agent} saved={data} onClose={() => setOpen(false)} />}
    </>
  );
}

function EditDialog({ agent, saved, onClose }: { agent: Agent; saved: Security; onClose: () => void }) {
  const { t } = useTranslation();
  const [text, setText] = useState(saved.allowed_origins.join("\n"));
  const savedScopes = saved.default_token_scopes ?? DEFAULT_SCOPES;
  const [scopes, setScopes] = useState(savedScopes);
  const newScopes = { default_token_scopes: areSame(scopes, DEFAULT_SCOPES) ? null : scopes };
  const entries = entriesOf(text);
  const save = useAction({
    run: () =>
      api.PUT("/v1/agents/{agent_id}/security", {
        params: { path: { agent_id: agent.id } },
        body: { allowed_origins: entries, ...(!areSame(scopes, savedScopes) && newScopes) },
      }),
    refresh: [["origins", agent.id]],
    done: t("common.saved"),
    onSuccess: onClose,
  });
  const problem = () => {
    const entry = entries.find((each) => !originOf(each));
    if (entry) return t("origins.invalid", { entry });
    return entries.length > MAX_ORIGINS ? t("origins.tooMany", { max: MAX_ORIGINS }) : null;
  };
  return (
    <FormDialog title={agent.name} confirm={t("common.save")} action={save} onClose={onClose}>
      <Field
        label={t("nav.origins")}
        hint={t("origins.hint", { max: MAX_ORIGINS })}
        placeholder="https://app.example.com"
        rows={3}
        autoFocus
        spellCheck="false"
        validate={problem}
        value={text}
        onChange={setText}
      />
      <ScopeChoices
        label={t("origins.scopes")}
        hint={t("origins.scopesHint")}
        value={scopes}
        onChange={setScopes}
      />
    </FormDialog>
  );
}
