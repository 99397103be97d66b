import { useQuery } from "@tanstack/react-query";
import { Link, useLocation } from "@tanstack/react-router";
import { Settings } from "lucide-react";
import { use } from "react";
import { useTranslation } from "react-i18next";
import { sessionsQuery } from "../api/queries.ts";
import { InboxCount } from "../inbox/InboxCount.tsx";
import { OriginFact } from "../sessions/Facts.tsx";
import { activityOf, StatusDot } from "../sessions/Status.tsx";
import { useWaitingCount, WaitingLink } from "../sessions/waiting.tsx";
import { Time } from "../ui/Time.tsx";
import { useTitleCount } from "../ui/useTitle.ts";
import { AccountMenu } from "./AccountMenu.tsx";
import { GoToButton } from "./GoToButton.tsx";
import { NAV_HEADING, NAV_ITEM, NavLink } from "./NavLink.tsx";
import { usePlaces } from "./places.ts";
import { SettingsNav } from "./SettingsNav.tsx";
import { WorkspaceSwitcher } from "./WorkspaceSwitcher.tsx";
import { useWorkspace, WorkspaceContext } from "./workspace.ts";

const RECENT = 15;

export function Sidebar() {
  useTitleCount(useWaitingCount());
  const inSettings = useLocation({ select: ({ pathname }) => pathname.startsWith("/settings") });
  return (
    <aside className="flex h-full w-64 flex-col border-r bg-side">
      <div className="flex flex-col gap-2 p-3">
        <WorkspaceSwitcher />
        <GoToButton />
      </div>
      <div className="flex min-h-0 flex-1 flex-col gap-5 overflow-y-auto px-3 pb-3">
        {inSettings ? <SettingsNav /> : <MainNav />}
      </div>
      <div className="border-t p-3">
        <AccountMenu />
      </div>
    </aside>
  );
}

function MainNav() {
  const { t } = useTranslation();
  const { workspace } = use(WorkspaceContext);
  const { main } = usePlaces();
  return (
    <>
      <nav aria-label={t("shell.navigation")} className="flex flex-col gap-0.5">
        {main.map((place) => (
          <div key={place.to} className="relative">
            <NavLink {...place}>{place.to === "/inbox" && <InboxCount />}</NavLink>
            {place.to === "/sessions" && <WaitingLink className="absolute top-0 right-0" />}
          </div>
        ))}
        <NavLink
          to={workspace ? "/settings/workspace" : "/settings/account"}
          icon={Settings}
          name="nav.settings"
        />
      </nav>
      {workspace && <RecentSessions />}
    </>
  );
}

function RecentSessions() {
  const { t } = useTranslation();
  const recent = useQuery(sessionsQuery(useWorkspace().id)).data?.items.slice(0, RECENT) ?? [];
  return (
    <nav aria-label={t("shell.recent")} className="flex flex-col gap-0.5">
      {recent.length > 0 && <p className={NAV_HEADING}>{t("shell.recent")}</p>}
      {recent.map((session) => (
        <Link
          key={session.id}
          to="/sessions/$sessionId"
          params={{ sessionId: session.id }}
          className={NAV_ITEM}
        >
          <span className="truncate">{session.display_name || session.agent_name}</span>
          {!session.display_name && (
            <Time value={session.created_at} className="shrink-0 text-xs font-normal text-soft" />
          )}
          <OriginFact session={session} brief="always" />
          <StatusDot activity={activityOf(session)} />
        </Link>
      ))}
    </nav>
  );
}
