import { useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { Columns2 } from "lucide-react";
import { useEffect, useRef } from "react";
import { useTranslation } from "react-i18next";
import { parseExactly } from "../agents/exact.ts";
import { api, body, ofSession } from "../api/client.ts";
import { sessionQuery } from "../api/queries.ts";
import type { Schemas } from "../api/types.ts";
import { useLog, useSessionId } from "../log/SessionLog.ts";
import { ErrorNotice } from "../ui/Notice.tsx";
import { ScrollList, type ScrollListHandle } from "../ui/ScrollList.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { Outcome } from "./Outcome.tsx";
import { Step, stepId } from "./Step.tsx";

const REFRESH_MS = 1000;

export function ComparisonTab() {
  const { t } = useTranslation();
  const session = useSuspenseQuery(sessionQuery(useSessionId())).data;
  if (session.replay_of) return <Comparison />;
  return <Blank icon={Columns2} title={t("comparison.none")} text={t("comparison.noneHint")} />;
}

function useComparison() {
  const id = useSessionId();
  const query = useQuery({
    queryKey: ["comparison", id],
    // Read as text, since two calls may differ in a digit that parsing would round away.
    queryFn: async ({ signal }) => {
      const request = { params: ofSession(id), parseAs: "text", signal } as const;
      return parseExactly<Schemas["Comparison"]>(
        await body(api.GET("/v1/sessions/{session_id}/comparison", request)),
      );
    },
    refetchInterval: ({ state }) => state.data?.status === "running" && REFRESH_MS,
  });
  // The log is the first to tell that the replay has ended, or that someone has retried it.
  const last = useLog("entries").at(-1)?.event.seq;
  const restsAt = useLog("activity") === "idle" ? last : "running";
  const { refetch } = query;
  useEffect(() => void (restsAt && refetch()), [restsAt, refetch]);
  return query;
}

function Comparison() {
  const { t } = useTranslation();
  const { data: comparison, error, refetch } = useComparison();
  const list = useRef<ScrollListHandle>(null);
  if (!comparison) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  const { steps, status, parts_at, calls_part_at } = comparison;
  // The list's first item is the outcome, so a step's place in it is its number.
  const marked = [parts_at, calls_part_at].flatMap((index) => (index === null ? [] : [index + 1]));
  const goTo = (number: number) => {
    list.current?.toItem(number);
    const focus = () => document.getElementById(stepId(number))?.focus({ preventScroll: true });
    requestAnimationFrame(() => requestAnimationFrame(focus));
  };
  const reached = status === "completed" ? steps.length : steps.findLastIndex((step) => step.replayed) + 1;
  return (
    <ScrollList
      ref={list}
      label={t("comparison.tab")}
      items={[undefined, ...steps]}
      startAt="start"
      keepMounted={[...new Set([0, ...marked])]}
    >
      {(step, number) => (
        <div key={number} className="@container mx-auto flex max-w-5xl flex-col gap-4 px-4 pb-4 sm:px-6">
          {step ? (
            <Step
              step={step}
              number={number}
              firstToDiffer={number - 1 === parts_at}
              firstCallsToDiffer={number - 1 === calls_part_at}
              lacking={
                number <= reached || step.differs ? "noReply" : status === "running" ? "notYet" : "notReached"
              }
            />
          ) : (
            <>
              <ErrorNotice error={error} title={t("comparison.stale")} />
              <Outcome comparison={comparison} goTo={goTo} />
            </>
          )}
        </div>
      )}
    </ScrollList>
  );
}
