import { useQuery } from "@tanstack/react-query";
import { Link, useParams } from "@tanstack/react-router";
import { Bot, ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import type { Agent } from "../api/types.ts";
import { BACK_LINK, Page } from "../shell/Page.tsx";
import { useFollowWorkspace, useWorkspace } from "../shell/workspace.ts";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { useTitle } from "../ui/useTitle.ts";
import { AgentActions } from "./AgentActions.tsx";
import { agentQuery } from "./queries.ts";

const TAB =
  "border-b-2 border-[transparent] py-2.5 font-medium text-soft -outline-offset-2 hover:text-ink aria-[current=page]:border-accent aria-[current=page]:text-ink";

/** The heading and tabs that an Agent's pages share. */
export function AgentFrame({ tab, children }: { tab?: string; children: (agent: Agent) => ReactNode }) {
  const { t } = useTranslation();
  const { agentId = "" } = useParams({ strict: false });
  const { data, error, refetch } = useQuery(agentQuery(agentId));
  useFollowWorkspace(data?.workspace_id);
  const workspace = useWorkspace();
  const gone = hasStatus(error, 400, 404);
  const agent = !gone && data?.workspace_id === workspace.id ? data : undefined;
  const title = agent?.name ?? t("agents.title");
  useTitle(tab ? `${tab} · ${title}` : title);
  return (
    <Page
      title={title}
      action={agent && <AgentActions agent={agent} />}
      back={
        <Link to="/agents" activeOptions={{ exact: true }} className={BACK_LINK}>
          <ChevronLeft />
          {t("agents.title")}
        </Link>
      }
    >
      {gone && <Blank icon={Bot} title={t("agents.gone")} text={t("packages.goneHint")} />}
      {!gone && !agent && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
      {agent && (
        <>
          <nav aria-label={t("agents.tabs")} className="-mt-2 mb-6 flex gap-5 border-b *:-mb-px">
            <Link to="/agents/$agentId" params={{ agentId }} activeOptions={{ exact: true }} className={TAB}>
              {t("agents.config")}
            </Link>
            <Link to="/agents/$agentId/versions" params={{ agentId }} className={TAB}>
              {t("agentVersions.title")}
            </Link>
          </nav>
          {children(agent)}
        </>
      )}
    </Page>
  );
}
