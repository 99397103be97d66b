import { useQuery } from "@tanstack/react-query";
import { Box } from "lucide-react";
import { useEffect } from "react";
import { useTranslation } from "react-i18next";
import { useLog, useSessionId } from "../log/SessionLog.ts";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { sandboxesQuery } from "./queries.ts";
import { SandboxCard } from "./SandboxCard.tsx";

// A change of status logs no event to follow.
const REFRESH_MS = 2000;
const BUSY_REFRESH_MS = 500;

export function SandboxTab() {
  const { t } = useTranslation();
  const working = useLog("activity") === "working";
  const { data, error, refetch } = useQuery({
    ...sandboxesQuery(useSessionId()),
    staleTime: 0,
    refetchInterval: ({ state }) =>
      working || state.data?.some(({ status }) => status === "provisioning" || status === "draining")
        ? BUSY_REFRESH_MS
        : REFRESH_MS,
  });
  const lastResult = useLog("entries").findLast(({ event }) => event.type === "tool_result");
  useEffect(() => void (lastResult && refetch()), [lastResult, refetch]);
  if (!data) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  if (data.length === 0) return <Blank icon={Box} title={t("sandbox.none")} text={t("sandbox.noneHint")} />;
  return (
    <div className="relative min-h-0 flex-1 overflow-y-auto">
      <div className="mx-auto flex max-w-4xl flex-col gap-5 px-4 py-6 sm:px-6">
        <ErrorNotice error={error} title={t("sandbox.stale")} />
        {data.map((sandbox) => (
          <SandboxCard key={sandbox.name} sandbox={sandbox} />
        ))}
      </div>
    </div>
  );
}
