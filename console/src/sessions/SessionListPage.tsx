import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { ChevronLeft, ChevronRight, CircleCheck, MessagesSquare, Plus, SearchX } from "lucide-react";
import { useEffect, useRef } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { sessionsQuery } from "../api/queries.ts";
import type { Schemas, Session } from "../api/types.ts";
import { Page } from "../shell/Page.tsx";
import { type Search, useSearchParams } from "../shell/search.ts";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { useIsOperator, useWorkspace } from "../shell/workspace.ts";
import { buttonStyle } from "../ui/Button.tsx";
import { ErrorNotice, explain } from "../ui/Notice.tsx";
import { moveBetweenRows } from "../ui/rowKeys.ts";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { Time } from "../ui/Time.tsx";
import { AgentFact, OriginFact, StarterFact } from "./Facts.tsx";
import { Filters, filtersOf } from "./Filters.tsx";
import { activityOf, Status } from "./Status.tsx";

const COLUMNS = "gap-x-4 px-4 @3xl:grid-cols-[minmax(0,5fr)_minmax(0,5fr)_minmax(0,3fr)_7rem_8rem]";

export function SessionListPage() {
  const { t } = useTranslation();
  const [{ after, before }] = useSearchParams();
  const top = useRef<HTMLDivElement>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: each page of the list starts at its top
  useEffect(() => void top.current?.scrollIntoView(), [after, before]);
  const start = (
    <UnlessOperator>
      <Link to="/sessions/new" className={buttonStyle("primary")}>
        <Plus />
        {t("sessions.new")}
      </Link>
    </UnlessOperator>
  );
  return (
    <Page title={t("sessions.title")} lead={t("sessions.lead")} action={start}>
      <div ref={top} className="@container flex scroll-mt-96 flex-col gap-4">
        <Filters />
        <Sessions />
      </div>
    </Page>
  );
}

function Sessions() {
  const { t } = useTranslation();
  const [search] = useSearchParams();
  const filters = filtersOf(search);
  const wanted = { ...filters, after: search.after, before: search.before };
  const {
    data: page,
    error,
    refetch,
    isPlaceholderData,
  } = useQuery({
    ...sessionsQuery(useWorkspace().id, wanted),
    placeholderData: keepPreviousData,
  });
  if (hasStatus(error, 400))
    return <NoMatch title={t("sessions.badFilter")} text={explain(error, t).detail} />;
  if (!page) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  if (page.items.length === 0 && isPlaceholderData) return <Loading />;
  return (
    <div
      aria-busy={isPlaceholderData}
      className="flex flex-col gap-4 transition-opacity aria-busy:opacity-60"
    >
      <ErrorNotice error={error} title={t("sessions.stale")} />
      {page.items.length === 0 ? (
        <div className="rounded-2xl border border-dashed border-edge">
          <Empty search={search} />
        </div>
      ) : (
        <Rows page={page} filters={filters} />
      )}
    </div>
  );
}

function Empty({ search }: { search: Search }) {
  const { t } = useTranslation();
  const filters = filtersOf(search);
  const isOperator = useIsOperator();
  const set = Object.values(filters).filter(Boolean).length;
  if (search.after || search.before) {
    return (
      <Blank icon={SearchX} title={t("sessions.noMore")} text={t("sessions.noMoreHint")}>
        <Link to="/sessions" search={filters} className={buttonStyle("plain")}>
          {t("sessions.firstPage")}
        </Link>
      </Blank>
    );
  }
  if (set === 0)
    return (
      <Blank
        icon={MessagesSquare}
        title={t("sessions.none")}
        text={t(isOperator ? "sessions.noneHintOperator" : "sessions.noneHint")}
      />
    );
  if (set === 1 && filters.state === "waiting")
    return (
      <Blank icon={CircleCheck} title={t("sessions.noneWaiting")} text={t("sessions.noneWaitingHint")} />
    );
  return <NoMatch title={t("sessions.noMatch")} text={t("sessions.noMatchHint")} />;
}

function NoMatch(wording: { title: string; text: string }) {
  const { t } = useTranslation();
  return (
    <Blank icon={SearchX} {...wording}>
      <Link to="/sessions" className={buttonStyle("plain")}>
        {t("sessions.clear")}
      </Link>
    </Blank>
  );
}

function Rows({ page, filters }: { page: Schemas["Page_Session_"]; filters: Search }) {
  const { t } = useTranslation();
  return (
    <>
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
        <ul className="divide-y" onKeyDown={moveBetweenRows}>
          {page.items.map((session) => (
            <SessionRow key={session.id} session={session} />
          ))}
        </ul>
      </div>
      <div className="flex">
        {page.prev_cursor && (
          <Link
            to="/sessions"
            search={{ ...filters, before: page.prev_cursor }}
            className={buttonStyle("plain")}
          >
            <ChevronLeft />
            {t("sessions.newer")}
          </Link>
        )}
        {page.next_cursor && (
          <Link
            to="/sessions"
            search={{ ...filters, after: page.next_cursor }}
            className={`${buttonStyle("plain")} ml-auto`}
          >
            {t("sessions.older")}
            <ChevronRight />
          </Link>
        )}
      </div>
    </>
  );
}

function SessionRow({ session }: { session: Session }) {
  const { t } = useTranslation();
  return (
    <li>
      <Link
        data-row
        to={session.replay_of ? "/sessions/$sessionId/comparison" : "/sessions/$sessionId"}
        params={{ sessionId: session.id }}
        className={`grid grid-cols-[minmax(0,1fr)_auto] items-center gap-y-1.5 py-3 -outline-offset-2 hover:bg-wash ${COLUMNS}`}
      >
        <span className="flex min-w-0 items-center gap-2">
          <span className={`truncate ${session.display_name ? "font-medium" : "text-soft"}`}>
            {session.display_name || t("sessions.untitled")}
          </span>
          <OriginFact session={session} />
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
