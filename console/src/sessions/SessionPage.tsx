import { useQuery } from "@tanstack/react-query";
import { Link, Outlet, useMatches, useParams } from "@tanstack/react-router";
import { ChevronLeft, WifiOff } from "lucide-react";
import { Suspense, useEffect, useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { refreshSessionLists, sessionQuery } from "../api/queries.ts";
import type { Session } from "../api/types.ts";
import { LogContext, SessionLog, useLog, useSessionId } from "../log/SessionLog.ts";
import { useHasSandbox } from "../sandboxes/queries.ts";
import { Missing } from "../shell/Fallbacks.tsx";
import { TopBar } from "../shell/Page.tsx";
import { Failure, Loading } from "../ui/States.tsx";
import { useTitle } from "../ui/useTitle.ts";
import { useHasVolume } from "../volume/queries.ts";
import { AgentFact, OriginFact, StarterFact } from "./Facts.tsx";
import { SessionActions } from "./SessionActions.tsx";
import { activityOf, Status } from "./Status.tsx";

const TABS = [
  ["/sessions/$sessionId", "session.conversation"],
  ["/sessions/$sessionId/events", "session.events"],
] as const;
const COMPARISON_TAB = ["/sessions/$sessionId/comparison", "comparison.tab"] as const;
const VOLUME_TAB = ["/sessions/$sessionId/volume", "nav.volume"] as const;
const SANDBOX_TAB = ["/sessions/$sessionId/sandbox", "sandbox.tab"] as const;

export function SessionPage() {
  const { sessionId } = useParams({ from: "/member/sessions/$sessionId" });
  const [log] = useState(() => new SessionLog(sessionId));
  return (
    <LogContext value={log}>
      <OpenSession />
    </LogContext>
  );
}

function OpenSession() {
  const { t } = useTranslation();
  const { data: session, error, refetch } = useQuery(sessionQuery(useSessionId()));
  const connection = useLog("connection");
  if (connection === "gone" || hasStatus(error, 400, 404)) {
    return (
      <>
        <TopBar />
        <Missing title={t("session.gone")} text={t("session.goneHint")} />
      </>
    );
  }
  if (!session)
    return (
      <>
        <TopBar />
        {error ? <Failure error={error} retry={refetch} /> : <Loading />}
      </>
    );
  return (
    <>
      <Header session={session} />
      {connection === "lost" && (
        <p role="alert" className="flex items-center justify-center gap-2 bg-wait-wash px-4 py-2 text-wait">
          <WifiOff />
          {t("session.reconnecting")}
        </p>
      )}
      <Suspense fallback={<Loading />}>
        <Outlet />
      </Suspense>
    </>
  );
}

function Header({ session }: { session: Session }) {
  const { t } = useTranslation();
  const hasVolume = useHasVolume(session);
  const hasSandbox = useHasSandbox(session);
  const tabs = [
    ...TABS,
    ...(session.replay_of ? [COMPARISON_TAB] : []),
    ...(hasVolume ? [VOLUME_TAB] : []),
    ...(hasSandbox ? [SANDBOX_TAB] : []),
  ];
  const loaded = useLog("loaded");
  const logged = useLog("activity");
  const activity = loaded ? logged : activityOf(session);
  const name = useLog("name") ?? session.display_name;
  const title = name || t("sessions.untitled");
  const waiting = activity === "approval" || activity === "input";
  const path = useMatches({ select: (matches) => matches.at(-1)?.fullPath });
  const side = tabs.slice(1).find(([to]) => to === path);
  useTitle([waiting && t(`status.${activity}`), side && t(side[1]), title].filter(Boolean).join(" · "));
  // biome-ignore lint/correctness/useExhaustiveDependencies: the lists show these two, so follow them
  useEffect(() => void refreshSessionLists(), [activity, name]);
  return (
    <header className="shrink-0 border-b px-4 pt-2 sm:px-6 md:pt-3">
      <div className="flex items-center gap-2">
        <Link
          to="/sessions"
          aria-label={t("sessions.back")}
          className="-mr-2 -ml-3.5 grid size-11 shrink-0 place-items-center rounded-lg text-soft md:hidden"
        >
          <ChevronLeft className="size-5" />
        </Link>
        <h1 className="truncate text-base font-semibold">{title}</h1>
        <OriginFact session={session} brief="narrow" />
        <span role="status" className="mr-auto flex md:ml-1">
          <Status activity={activity} />
        </span>
        <SessionActions id={session.id} name={name} />
      </div>
      <div className="flex items-center justify-between gap-6">
        <nav
          aria-label={t("session.tabs")}
          className="-mb-px flex max-w-full shrink-0 gap-5 overflow-x-auto whitespace-nowrap"
        >
          {tabs.map(([to, tab]) => (
            <Link
              key={tab}
              to={to}
              params={{ sessionId: session.id }}
              activeOptions={{ exact: true, includeSearch: false }}
              className="border-b-2 border-[transparent] py-2.5 font-medium text-soft -outline-offset-2 hover:text-ink aria-[current=page]:border-accent aria-[current=page]:text-ink"
            >
              {t(tab)}
            </Link>
          ))}
        </nav>
        <div
          className={`flex min-w-0 gap-4 overflow-hidden text-xs text-soft ${tabs.length > 2 ? "max-sm:hidden" : ""}`}
        >
          <AgentFact session={session} />
          <span className="hidden min-w-0 sm:flex">
            <StarterFact session={session} />
          </span>
        </div>
      </div>
    </header>
  );
}
