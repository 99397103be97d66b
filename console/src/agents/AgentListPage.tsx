import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { Bot, Plus, Search } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { usePages } from "../api/paging.ts";
import type { Agent } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { Page } from "../shell/Page.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Badge } from "../ui/Badge.tsx";
import { buttonStyle } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { useTitle } from "../ui/useTitle.ts";
import { NameField } from "./AgentActions.tsx";
import { useDraft } from "./draft.ts";
import { AGENTS, versionQuery } from "./queries.ts";

export function AgentListPage() {
  const { t } = useTranslation();
  const { id } = useWorkspace();
  const [text, setText] = useState("");
  const search = text.trim() || undefined;
  const rows = usePages([...AGENTS, id, "found", search], (page) =>
    api.GET("/v1/agents", { params: { query: { search, ...page } }, headers: inWorkspace(id) }),
  );
  return (
    <Page
      title={t("agents.title")}
      lead={t("agents.lead")}
      action={
        <Link to="/agents/new" className={buttonStyle("primary")}>
          <Plus />
          {t("agents.new")}
        </Link>
      }
    >
      <Field
        type="search"
        label={t("agents.search")}
        placeholder={t("agents.search")}
        hideLabel
        maxLength={200}
        value={text}
        onChange={setText}
        className="mb-4 sm:max-w-sm"
      />
      <Table
        label={t("agents.title")}
        rows={rows}
        rowKey={(agent) => agent.id}
        columns={[
          {
            header: t("common.name"),
            cell: (agent) => (
              <Link
                to="/agents/$agentId"
                params={{ agentId: agent.id }}
                className="text-accent hover:underline"
              >
                {agent.name}
              </Link>
            ),
          },
          { header: t("agentModel.title"), cell: (agent) => <ModelName agent={agent} /> },
          { header: t("packages.version"), cell: (agent) => <Standing agent={agent} /> },
          { header: t("common.created"), cell: (agent) => <Time value={agent.created_at} /> },
        ]}
        empty={
          search ? (
            <Blank icon={Search} title={t("packages.noMatch")} text={t("agents.noMatchHint")} />
          ) : (
            <Blank icon={Bot} title={t("agents.empty")} text={t("agents.emptyHint")} />
          )
        }
      />
    </Page>
  );
}

function ModelName({ agent }: { agent: Agent }) {
  return useQuery(versionQuery(agent.id, agent.latest_version)).data?.config.model.model;
}

function Standing({ agent }: { agent: Agent }) {
  const { t } = useTranslation();
  const { draft } = useDraft(agent.id);
  return (
    <span className="flex items-center gap-2">
      {agent.latest_version > 0 ? `v${agent.latest_version}` : <Badge>{t("agents.unpublished")}</Badge>}
      {draft && <Badge tone="wait">{t("agents.edited")}</Badge>}
    </span>
  );
}

export function NewAgentPage() {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const navigate = useNavigate();
  const [name, setName] = useState("");
  const create = useAction<Agent>({
    run: (_, once) =>
      body(
        api.POST("/v1/agents", {
          body: { name: name.trim() },
          headers: { ...inWorkspace(workspace.id), ...once(name) },
        }),
      ),
    refresh: [AGENTS],
    onSuccess: ({ id }) => navigate({ to: "/agents/$agentId", params: { agentId: id }, replace: true }),
  });
  useTitle(t("agents.new"));
  return (
    <>
      <AgentListPage />
      <FormDialog
        title={t("agents.new")}
        confirm={t("common.create")}
        action={create}
        onClose={() => navigate({ to: "/agents", replace: true })}
      >
        <NameField value={name} onChange={setName} />
      </FormDialog>
    </>
  );
}
