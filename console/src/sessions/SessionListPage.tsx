import { useQuery } from "@tanstack/react-query";
import { Link, useSearch } from "@tanstack/react-router";
import { ChevronLeft, ChevronRight, MessagesSquare, Plus } from "lucide-react";
import { useTranslation } from "react-i18next";
import { sessionsQuery } from "../api/queries.ts";
import type { Session } from "../api/types.ts";
import { Missing } from "../shell/Fallbacks.tsx";
import { Page } from "../shell/Page.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { buttonStyle } from "../ui/Button.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { Time } from "../ui/Time.tsx";
import { AgentFact, StarterFact } from "./Facts.tsx";
import { activityOf, Status } from "./Status.tsx";

const COLUMNS = "gap-x-4 px-4 @3xl:grid-cols-[minmax(0,5fr)_minmax(0,5fr)_minmax(0,3fr)_7rem_8rem]";

export function SessionListPage() {
  const { t } = useTranslation();
  const cursor = useSearch({ from: "/member/sessions" });
  const start = (
    <Link to="/sessions/new" className={buttonStyle("primary")}>
      <Plus />
      {t("sessions.new")}
    </Link>
  );
  return (
    // The key starts each page of the list at its top.
    <Page
      key={cursor.after ?? cursor.before}
      title={t("sessions.title")}
      lead={t("sessions.lead")}
      action={start}
    >
      <Sessions cursor={cursor} />
    </Page>
  );
}

function Sessions({ cursor }: { cursor: { after?: string; before?: string } }) {
  const { t } = useTranslation();
  const { data: page, error, refetch } = useQuery(sessionsQuery(useWorkspace().id, cursor));
  if (!page) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  if (page.items.length === 0) {
    if (cursor.after || cursor.before)
      return <Missing title={t("sessions.noMore")} text={t("sessions.noMoreHint")} />;
    return (
      <div className="rounded-2xl border border-dashed border-edge">
        <Blank icon={MessagesSquare} title={t("sessions.none")} text={t("sessions.noneHint")} />
      </div>
    );
  }
  return (
    <div className="@container flex flex-col gap-4">
      <ErrorNotice error={error} title={t("sessions.stale")} />
      <div className="overflow-hidden rounded-2xl border bg-card">
        <div
          aria-hidden
          className={`hidden border-b py-2.5 text-xs font-medium text-soft @3xl:grid ${COLUMNS}`}
        >
          <span>{t("sessions.label")}</span>
          <span>{t("sessions.agent")}</span>
          <span>{t("sessions.startedBy")}</span>
          <span>{t("sessions.started")}</span>
          <span>{t("sessions.status")}</span>
        </div>
        <ul className="divide-y">
          {page.items.map((session) => (
            <SessionRow key={session.id} session={session} />
          ))}
        </ul>
      </div>
      <div className="flex">
        {page.prev_cursor && (
          <Link to="/sessions" search={{ before: page.prev_cursor }} className={buttonStyle("plain")}>
            <ChevronLeft />
            {t("sessions.newer")}
          </Link>
        )}
        {page.next_cursor && (
          <Link
            to="/sessions"
            search={{ after: page.next_cursor }}
            className={`${buttonStyle("plain")} ml-auto`}
          >
            {t("sessions.older")}
            <ChevronRight />
          </Link>
        )}
      </div>
    </div>
  );
}

function SessionRow({ session }: { session: Session }) {
  const { t } = useTranslation();
  return (
    <li>
      <Link
        to="/sessions/$sessionId"
        params={{ sessionId: session.id }}
        className={`grid grid-cols-[minmax(0,1fr)_auto] items-center gap-y-1.5 py-3 -outline-offset-2 hover:bg-wash ${COLUMNS}`}
      >
        <span className={`truncate ${session.display_name ? "font-medium" : "text-soft"}`}>
          {session.display_name || t("sessions.untitled")}
        </span>
        <span className="col-span-2 row-start-2 flex items-center gap-3 text-xs text-soft @3xl:contents @3xl:text-sm">
          <AgentFact session={session} />
          <StarterFact session={session} />
          <Time value={session.created_at} className="ml-auto shrink-0 @3xl:ml-0" />
        </span>
        <span className="flex">
          <Status activity={activityOf(session)} />
        </span>
      </Link>
    </li>
  );
}
