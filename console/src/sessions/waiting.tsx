import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { use } from "react";
import { useTranslation } from "react-i18next";
import { waitingCountQuery } from "../api/queries.ts";
import { WorkspaceContext } from "../shell/workspace.ts";

/** How many Sessions of the open Workspace wait for a person. */
export function useWaitingCount(): number {
  const { workspace } = use(WorkspaceContext);
  const { data } = useQuery({ ...waitingCountQuery(workspace?.id ?? ""), enabled: Boolean(workspace) });
  return data?.count ?? 0;
}

export function WaitingLink({ className = "" }: { className?: string }) {
  const { t, i18n } = useTranslation();
  const count = useWaitingCount();
  if (count === 0) return null;
  const label = t("sessions.waitingCount", { count });
  return (
    <Link
      to="/sessions"
      search={{ state: "waiting" }}
      aria-label={label}
      title={label}
      className={`grid h-9 min-w-9 shrink-0 place-items-center rounded-lg px-1.5 -outline-offset-2 pointer-coarse:h-11 pointer-coarse:min-w-11 ${className}`}
    >
      <span className="grid h-5 min-w-5 place-items-center rounded-full bg-wait px-1.5 text-xs font-semibold text-on-solid tabular-nums">
        {count.toLocaleString(i18n.language)}
      </span>
    </Link>
  );
}
