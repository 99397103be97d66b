import { useQuery } from "@tanstack/react-query";
import { useSearch } from "@tanstack/react-router";
import { Hand, MessageCircle, MessageCircleQuestion } from "lucide-react";
import { lazy, Suspense, useCallback, useEffect, useEffectEvent, useRef } from "react";
import { useTranslation } from "react-i18next";
import { sessionQuery } from "../api/queries.ts";
import { OpenForms } from "../forms/OpenForms.tsx";
import { useLog, useSessionId } from "../log/SessionLog.ts";
import type { Row } from "../log/transcript.ts";
import { useShowRequest } from "../request/useShowRequest.ts";
import { ReplayNote } from "../rewind/ReplayNote.tsx";
import { useShowFork } from "../rewind/useShowFork.ts";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { ScrollList, type ScrollListHandle } from "../ui/ScrollList.tsx";
import { Blank, Loading } from "../ui/States.tsx";
import { Allowances } from "./Allowances.tsx";
import { Announcer } from "./Announcer.tsx";
import { cardId } from "./CallCard.tsx";
import { Composer } from "./Composer.tsx";
import { LINKED_MESSAGE, RowView } from "./RowView.tsx";

const RequestDialog = lazy(async () => ({
  default: (await import("../request/RequestDialog.tsx")).RequestDialog,
}));

const ForkDialog = lazy(async () => ({ default: (await import("../rewind/ForkDialog.tsx")).ForkDialog }));

export function ConversationTab() {
  const { t } = useTranslation();
  const loaded = useLog("loaded");
  const whole = useLog("whole");
  const rows = useLog("rows");
  const activity = useLog("activity");
  const list = useRef<ScrollListHandle>(null);
  const awaiting = rows.flatMap((row, index) => (isAwaiting(row) ? [index] : []));
  const forms = rows.flatMap(openForm);
  const allowance = rows.findLast((row) => row.kind === "allowance");
  // Revoking an allowance after a Run has failed must not take its Retry away.
  const latest = rows.findLastIndex((row) => row.kind !== "allowance");
  const showRequest = useShowRequest();
  const showFork = useShowFork();
  const isReplay = Boolean(useQuery(sessionQuery(useSessionId())).data?.replay_of);
  const box = useRef<HTMLTextAreaElement>(null);
  // On a phone, focus would raise the keyboard over what the reader came to see.
  const focusBox = useCallback(() => {
    if (matchMedia("(pointer: fine)").matches) box.current?.focus();
  }, []);
  useEffect(focusBox, [focusBox]);
  // Allow, Deny, Retry and Stop go away once used, and would leave the keyboard nowhere.
  // biome-ignore lint/correctness/useExhaustiveDependencies: these two change when such a button goes
  useEffect(() => {
    if (document.activeElement === document.body) focusBox();
  }, [focusBox, activity, awaiting.length]);

  const { call, message, request, fork } = useSearch({ from: "/member/sessions/$sessionId/" });
  const linked = indexOfLinked(rows, call, message);
  const goTo = (index: number) => {
    list.current?.toItem(index);
    // A row cannot take the focus until it has been measured.
    const row = rows[index];
    const card = () => document.getElementById(row?.kind === "call" ? cardId(row.id) : LINKED_MESSAGE);
    requestAnimationFrame(() => requestAnimationFrame(() => card()?.focus({ preventScroll: true })));
  };
  const followLink = useEffectEvent(() => goTo(linked));
  const found = linked >= 0 && (call ?? message);
  useEffect(() => void (found && followLink()), [found]);
  return (
    <>
      {loaded ? <Announcer /> : <Loading />}
      {loaded && rows.length === 0 && (
        <div className="flex min-h-0 flex-1 overflow-hidden">
          <Blank icon={MessageCircle} title={t("conversation.empty")} text={t("conversation.emptyHint")} />
        </div>
      )}
      {rows.length > 0 && (
        <ScrollList
          ref={list}
          label={t("session.conversation")}
          items={rows}
          startAt="end"
          lacksStart={!whole}
          keepMounted={found ? [...new Set([...awaiting, linked])] : awaiting}
        >
          {(row, index) => (
            <RowView
              key={row.key}
              row={row}
              last={!continues(rows[index + 1])}
              latest={index === latest}
              linked={index === linked}
            />
          )}
        </ScrollList>
      )}
      <div className="column flex min-h-0 flex-col pb-3 sm:pb-4">
        <div className="flex h-8 shrink-0 items-center px-1 text-xs">
          {activity === "working" && (
            <p className="flex shrink-0 items-center gap-2 text-soft">
              <span className="size-2 animate-pulse rounded-full bg-accent" />
              {t("conversation.working")}
            </p>
          )}
          {activity === "input" && (
            <p className="flex shrink-0 items-center gap-1.5 font-medium text-wait">
              <MessageCircleQuestion className="size-3.5" />
              {t("conversation.asking")}
            </p>
          )}
          {activity === "approval" && (
            <button
              type="button"
              onClick={() => goTo(awaiting[0] as number)}
              className="flex h-full shrink-0 items-center gap-1.5 rounded font-medium text-wait hover:underline"
            >
              <Hand className="size-3.5" />
              {t("conversation.waiting", { count: awaiting.length })}
            </button>
          )}
          {allowance && <Allowances asOf={allowance.key} />}
        </div>
        {loaded && <OpenForms forms={forms} onReplied={focusBox} />}
        {isReplay ? (
          <ReplayNote busy={activity !== "idle"} />
        ) : (
          <Composer box={box} busy={activity !== "idle"} onSend={() => list.current?.toEnd()} />
        )}
      </div>
      <UnlessOperator>
        {fork && (
          <Suspense>
            <ForkDialog key={fork} seq={Number(fork)} onClose={() => showFork()} />
          </Suspense>
        )}
        {request && (
          <Suspense>
            <RequestDialog key={request} seq={Number(request)} onClose={() => showRequest()} />
          </Suspense>
        )}
      </UnlessOperator>
    </>
  );
}

function indexOfLinked(rows: readonly Row[], call?: string, message?: string): number {
  if (call) return rows.findIndex((row) => row.kind === "call" && row.id === call);
  if (!message) return -1;
  const seq = Number(message);
  // A reply with no text is shown by its first call.
  const text = rows.findIndex((row) => "seq" in row && row.seq === seq);
  return text >= 0 ? text : rows.findIndex((row) => row.reply === seq);
}

const continues = (row?: Row) => row?.kind === "text" || row?.kind === "thinking" || row?.kind === "call";
const openForm = (row: Row) =>
  row.kind === "call" && row.state === "asking" ? (row.forms?.at(-1)?.event ?? []) : [];
const isAwaiting = (row: Row) => row.kind === "call" && row.state === "awaiting";
