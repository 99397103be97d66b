import { queryOptions, useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { useWaitingCount } from "../sessions/waiting.tsx";
import { useWorkspace } from "../shell/workspace.ts";

const REFRESH_MS = 3000;

export const inboxCountQuery = (workspaceId: string) =>
  queryOptions({
    queryKey: ["sessions", workspaceId, "inbox-count"],
    queryFn: async () => {
      const query = { limit: 1 };
      return (await body(api.GET("/v1/inbox", { params: { query }, headers: inWorkspace(workspaceId) })))
        .total;
    },
    refetchInterval: REFRESH_MS,
  });

/** Asks only while some Session waits, so that a quiet Workspace costs no more requests. */
export function InboxCount() {
  const { t, i18n } = useTranslation();
  const enabled = useWaitingCount() > 0;
  const { data: count } = useQuery({ ...inboxCountQuery(useWorkspace().id), enabled });
  if (!enabled || !count) return null;
  return (
    <span className="relative -mr-0.5 ml-auto grid h-5 min-w-5 place-items-center rounded-full bg-wait px-1.5 text-xs font-semibold text-on-solid tabular-nums">
      <span aria-hidden>{count.toLocaleString(i18n.language)}</span>
      <span className="sr-only">{t("inbox.count", { count })}</span>
    </span>
  );
}
