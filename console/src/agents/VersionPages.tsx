import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { History } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { usePages } from "../api/paging.ts";
import { queryClient } from "../api/queries.ts";
import type { Agent } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { Fold } from "../packages/Fold.tsx";
import { Json } from "../packages/Json.tsx";
import { useSearchParams } from "../shell/search.ts";
import { Badge } from "../ui/Badge.tsx";
import { Button } from "../ui/Button.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Section } from "../ui/Section.tsx";
import { Select } from "../ui/Select.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { toast } from "../ui/Toast.tsx";
import { AgentFrame } from "./AgentFrame.tsx";
import { Changes, Settings, useFacts } from "./Changes.tsx";
import { changesBetween } from "./facts.ts";
import { AGENTS, ofAgent, publish, versionQuery } from "./queries.ts";
import { type Version, valuesOf } from "./values.ts";

export function VersionListPage() {
  const { t } = useTranslation();
  return <AgentFrame tab={t("agentVersions.title")}>{(agent) => <VersionTable agent={agent} />}</AgentFrame>;
}

function VersionTable({ agent }: { agent: Agent }) {
  const { t } = useTranslation();
  const facts = useFacts();
  const rows = usePages(["agent-versions", agent.id, agent.latest_version], (query) =>
    api.GET("/v1/agents/{agent_id}/versions", { params: { ...ofAgent(agent.id), query } }),
  );
  const summary = (row: Version) => {
    if (row.version === 1) return t("agentVersions.first");
    const previous = rows.data?.find(({ version }) => version === row.version - 1);
    if (!previous) return null;
    const groups = changesBetween(facts(valuesOf(previous)), facts(valuesOf(row))).map(({ group }) => group);
    return [...new Set(groups)].join(" · ") || t("agentVersions.same");
  };
  return (
    <Table
      label={t("agentVersions.title")}
      rows={rows}
      rowKey={(row) => row.id}
      columns={[
        {
          header: t("packages.version"),
          cell: ({ version }) => (
            <span className="flex items-center gap-2">
              <Link
                to="/agents/$agentId/versions/$version"
                params={{ agentId: agent.id, version: `${version}` }}
                className="text-accent hover:underline"
              >
                {`v${version}`}
              </Link>
              {version === agent.latest_version && <Badge tone="good">{t("agentVersions.latest")}</Badge>}
            </span>
          ),
        },
        { header: t("agentVersions.changes"), cell: summary },
        { header: t("agentModel.title"), cell: (row) => row.config.model.model },
        { header: t("agentVersions.publishedAt"), cell: (row) => <Time value={row.created_at} /> },
      ]}
      empty={<Blank icon={History} title={t("agentVersions.empty")} text={t("agentVersions.emptyHint")} />}
    />
  );
}

export function VersionPage() {
  const { version } = useParams({ from: "/member/agents/$agentId/versions/$version" });
  return (
    <AgentFrame tab={`v${version}`}>{(agent) => <OneVersion agent={agent} asked={version} />}</AgentFrame>
  );
}

function OneVersion({ agent, asked }: { agent: Agent; asked: string }) {
  const { t } = useTranslation();
  const numbers = Array.from({ length: agent.latest_version }, (_, older) => agent.latest_version - older);
  const number = numbers.find((each) => `${each}` === asked) ?? 0;
  const others = numbers.filter((each) => each !== number);
  const [search, change] = useSearchParams();
  const against = others.find((each) => `${each}` === search.compare) ?? Math.max(number - 1, 0);
  const { data: version, error, refetch } = useQuery(versionQuery(agent.id, number));
  const other = useQuery(versionQuery(agent.id, against));
  const [restoring, setRestoring] = useState(false);
  if (number === 0)
    return <Blank icon={History} title={t("agentVersions.gone")} text={t("agentVersions.goneHint")} />;
  if (!version) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  const values = valuesOf(version);
  return (
    <>
      <div className="mb-8 flex flex-wrap items-center gap-3">
        <h2 className="text-xl font-semibold">{`v${number}`}</h2>
        {number === agent.latest_version && <Badge tone="good">{t("agentVersions.latest")}</Badge>}
        <Time value={version.created_at} className="mr-auto text-soft" />
        {number !== agent.latest_version && (
          <Button onPress={() => setRestoring(true)}>{t("agentVersions.restore")}</Button>
        )}
      </div>
      {others.length > 0 && (
        <Section
          title={t("agentVersions.changes")}
          action={
            <Select
              label={t("agentVersions.compare")}
              hideLabel
              className="w-48"
              options={others.map((version) => ({
                value: `${version}`,
                label: t("agentVersions.against", { version }),
              }))}
              value={against ? `${against}` : null}
              onChange={(compare) => change({ compare })}
            />
          }
        >
          <ErrorNotice error={other.error} />
          {other.data && <Changes before={valuesOf(other.data)} after={values} />}
          {against === 0 && <p className="text-soft">{t("agentVersions.first")}</p>}
        </Section>
      )}
      <Section title={t("agents.config")}>
        <Settings values={values} />
        <div className="mt-3">
          <Fold title={t("agentVersions.json")}>
            <Json label={t("agentVersions.json")} value={values} />
          </Fold>
        </div>
      </Section>
      {restoring && <RestoreDialog agent={agent} version={version} onClose={() => setRestoring(false)} />}
    </>
  );
}

function RestoreDialog({ agent, version, onClose }: { agent: Agent; version: Version; onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const { data: latest } = useQuery(versionQuery(agent.id, agent.latest_version));
  const restore = useAction<Version>({
    run: (_, once) =>
      publish(agent.id, valuesOf(version), agent.latest_version, once).finally(() =>
        queryClient.invalidateQueries({ queryKey: AGENTS }),
      ),
    onSuccess: ({ version }) => {
      toast(t("agents.published", { version }));
      return navigate({ to: "/agents/$agentId/versions", params: { agentId: agent.id } });
    },
  });
  return (
    <FormDialog
      wide
      title={t("agentVersions.restoreTitle", { version: version.version })}
      confirm={t("agents.publish")}
      action={restore}
      refusals={{ 409: t("agentVersions.restoreOvertaken") }}
      onClose={onClose}
    >
      <p className="-mt-2 text-soft">{t("agentVersions.restoreText", { version: agent.latest_version })}</p>
      {latest && <Changes before={valuesOf(latest)} after={valuesOf(version)} />}
    </FormDialog>
  );
}
