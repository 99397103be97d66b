import { useMutation } from "@tanstack/react-query";
import { CircleAlert, RotateCw } from "lucide-react";
import { useEffect } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api } from "../api/client.ts";
import type { EventOf } from "../api/types.ts";
import { RaiseBudget } from "../budgets/RaiseBudget.tsx";
import { useSessionId } from "../log/SessionLog.ts";
import { useIsOperator } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { catchLostFocus } from "../ui/focus.ts";
import { ErrorNotice } from "../ui/Notice.tsx";

// The server puts the provider's own words in brackets, after its last sentence.
const QUOTED = /^(.+?\.) \((.+)\)$/s;

/** The cause and what to do about it, in the reader's language, above the server's own account. */
export function RunFailure({ event, latest }: { event: EventOf<"run_failed">; latest: boolean }) {
  const { t } = useTranslation();
  const isRefusal = event.code === "content_refused" || event.code === "safety_stop";
  const [, account = event.error, reason] = (isRefusal && event.error.match(QUOTED)) || [];
  return (
    <div className="flex gap-2.5 rounded-xl bg-bad-wash px-3.5 py-3">
      <CircleAlert className="mt-0.5 text-bad" />
      <div className="flex min-w-0 flex-1 flex-col gap-1">
        <p className="font-medium text-bad">{t([`failure.${event.code}`, "failure.internal"])}</p>
        {reason && (
          <p className="wrap-anywhere">
            <span className="font-medium">{t("run.reason")}</span> <bdi>{reason}</bdi>
          </p>
        )}
        {latest && <p>{t([`remedy.${event.code}`, "remedy.internal"])}</p>}
        <p lang="en" className="text-xs whitespace-pre-wrap text-soft wrap-anywhere">
          {account}
        </p>
        {latest && <Retry event={event} />}
      </div>
    </div>
  );
}

function Retry({ event }: { event: EventOf<"run_failed"> }) {
  const { t } = useTranslation();
  const isOperator = useIsOperator();
  const path = { session_id: useSessionId(), run_id: event.run_id };
  const retry = useMutation({
    mutationFn: () => api.POST("/v1/sessions/{session_id}/runs/{run_id}/retry", { params: { path } }),
  });
  // A conflict means that someone else has gone on already, which the log is about to show.
  const underWay = retry.isPending || retry.isSuccess || hasStatus(retry.error, 409);
  useEffect(() => (underWay ? catchLostFocus : undefined), [underWay]);
  const button = (
    <Button isPending={underWay} onPress={() => retry.mutate()}>
      <RotateCw />
      {t("run.retry")}
    </Button>
  );
  return (
    <>
      {event.code === "budget_reached" && !isOperator ? (
        <RaiseBudget onRaised={() => retry.mutate()}>{button}</RaiseBudget>
      ) : (
        <div className="mt-1.5 flex max-sm:flex-col">{button}</div>
      )}
      <ErrorNotice error={!underWay && retry.error} />
    </>
  );
}
