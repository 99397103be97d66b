import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { MessagesSquare, SquarePen } from "lucide-react";
import { useTranslation } from "react-i18next";
import { sessionsQuery } from "../api/queries.ts";
import { activityOf, StatusDot } from "../sessions/Status.tsx";
import { Brand } from "../ui/Brand.tsx";
import { Time } from "../ui/Time.tsx";
import { AccountMenu } from "./AccountMenu.tsx";
import { useWorkspace } from "./workspace.ts";

const RECENT = 15;
const ITEM =
  "flex h-9 shrink-0 items-center gap-2.5 rounded-lg px-2.5 -outline-offset-2 hover:bg-wash pointer-coarse:h-11 aria-[current=page]:bg-wash aria-[current=page]:font-medium";

export function Sidebar() {
  const { t } = useTranslation();
  const recent = useQuery(sessionsQuery(useWorkspace().id)).data?.items.slice(0, RECENT) ?? [];
  return (
    <aside className="flex h-full w-64 flex-col border-r bg-side">
      <Link to="/sessions" className="mx-3 my-3 rounded-lg px-1.5 py-1">
        <Brand />
      </Link>
      <nav aria-label={t("shell.navigation")} className="flex flex-col gap-0.5 px-3">
        <Link to="/sessions/new" className={ITEM}>
          <SquarePen className="text-soft" />
          {t("sessions.new")}
        </Link>
        <Link to="/sessions" activeOptions={{ exact: true, includeSearch: false }} className={ITEM}>
          <MessagesSquare className="text-soft" />
          {t("sessions.title")}
        </Link>
      </nav>
      <nav
        aria-label={t("shell.recent")}
        className="mt-5 flex min-h-0 flex-1 flex-col gap-0.5 overflow-y-auto px-3"
      >
        {recent.length > 0 && (
          <p className="px-2.5 pb-1 text-xs font-medium text-soft">{t("shell.recent")}</p>
        )}
        {recent.map((session) => (
          <Link
            key={session.id}
            to="/sessions/$sessionId"
            params={{ sessionId: session.id }}
            className={ITEM}
          >
            <span className="truncate">{session.display_name || session.agent_name}</span>
            {!session.display_name && (
              <Time value={session.created_at} className="shrink-0 text-xs font-normal text-soft" />
            )}
            <StatusDot activity={activityOf(session)} />
          </Link>
        ))}
      </nav>
      <div className="border-t p-3">
        <AccountMenu />
      </div>
    </aside>
  );
}
