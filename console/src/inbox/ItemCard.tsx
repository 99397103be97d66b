import { Link } from "@tanstack/react-router";
import { ArrowRight, Bot, CircleCheck, Clock, Hand, MessageCircleQuestion } from "lucide-react";
import { memo, useEffect, useId, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import { refreshSessionLists } from "../api/queries.ts";
import { Approval } from "../conversation/Approval.tsx";
import { Arguments } from "../conversation/Arguments.tsx";
import { formatDuration } from "../conversation/duration.ts";
import { ToolTitle } from "../conversation/ToolTitle.tsx";
import { toolOf } from "../conversation/toolName.ts";
import { Asker } from "../forms/Asker.tsx";
import { Questions } from "../forms/Questions.tsx";
import type { Item } from "./lineup.ts";

const URGENT_MS = 5 * 60_000;

type Outcome = "allow" | "edited" | "deny" | "replied";

export const itemId = ({ key }: Item) => `inbox-${key}`;

/** It keeps its size once it is settled, so that the next one's buttons stay where they are. */
export const ItemCard = memo(({ item, waits }: { item: Item; waits: boolean }) => {
  const { t } = useTranslation();
  const { event, session_id: sessionId } = item;
  const id = useId();
  const card = useRef<HTMLElement>(null);
  const [outcome, setOutcome] = useState<Outcome>();
  const open = waits && !outcome;
  const settle = (how: Outcome) => {
    setOutcome(how);
    void refreshSessionLists();
  };
  // The button that had the focus has just gone.
  useEffect(() => void (outcome && card.current?.focus({ preventScroll: true })), [outcome]);
  const isApproval = event.type === "approval_requested";
  const Icon = isApproval ? Hand : MessageCircleQuestion;
  return (
    <article
      ref={card}
      id={itemId(item)}
      tabIndex={-1}
      aria-labelledby={`${id}-what ${id}-where`}
      aria-describedby={`${id}-state`}
      className={`overflow-clip rounded-xl border bg-card ${open ? "border-wait-line shadow-sm" : ""}`}
    >
      <div
        className={`sticky top-0 z-1 flex flex-col gap-x-4 gap-y-1 px-3.5 py-2.5 sm:flex-row sm:items-center ${open ? "bg-wait-wash" : "bg-side"}`}
      >
        <div className="flex min-w-0 flex-1 items-center gap-2.5">
          <Icon className={open ? "text-wait" : "text-soft"} />
          <h2 id={`${id}-what`} className="flex min-w-0 flex-wrap items-baseline gap-x-2.5 wrap-anywhere">
            {isApproval ? (
              <ToolTitle {...toolOf(event)} />
            ) : (
              <span className="font-medium">
                <Asker server={event.request.server} />
              </span>
            )}
          </h2>
        </div>
        <p
          id={`${id}-state`}
          className="flex h-5 shrink-0 items-center text-xs font-medium sm:w-52 sm:justify-end"
        >
          {open ? (
            <Deadline at={event.expires_at} />
          ) : (
            <span className="flex items-center gap-1.5 text-soft">
              <CircleCheck className="size-3.5" />
              {t(`inbox.${outcome ?? "settled"}`)}
            </span>
          )}
        </p>
      </div>
      <div className="flex flex-wrap items-center gap-x-4 border-y px-3.5 py-1.5">
        <Link
          id={`${id}-where`}
          to="/sessions/$sessionId"
          params={{ sessionId }}
          search={{ call: event.call_id }}
          title={t("inbox.open")}
          className="flex min-w-0 items-center gap-1.5 rounded py-1 font-medium text-accent hover:underline pointer-coarse:py-2.5"
        >
          <bdi className="truncate">{item.session_name || t("sessions.untitled")}</bdi>
          <ArrowRight className="size-3.5" />
        </Link>
        <span className="flex min-w-0 items-center gap-1.5 text-xs text-soft">
          <Bot role="img" aria-label={t("inbox.agent")} className="size-3.5" />
          <bdi className="truncate">{item.agent_name}</bdi>
        </span>
      </div>
      {/* Made anew after a decision, which closes its dialog and stops its spinner. */}
      <div key={outcome} inert={!open} className={open ? "" : "opacity-45"}>
        {isApproval ? (
          <div className="flex flex-col gap-3 p-3.5">
            <div>
              <h3 className="mb-1.5 text-xs font-medium text-soft">
                {t(outcome === "edited" ? "inbox.asked" : "call.arguments")}
              </h3>
              <Arguments json={item.json} />
            </div>
            <Approval sessionId={sessionId} asked={event} json={item.json} onDecided={settle} />
          </div>
        ) : (
          <Questions sessionId={sessionId} form={event} onReplied={() => settle("replied")} />
        )}
      </div>
    </article>
  );
});

function Deadline({ at }: { at: string }) {
  const { t, i18n } = useTranslation();
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const left = Math.floor((Date.parse(at) - now) / 1000) * 1000;
  return (
    <time
      dateTime={at}
      title={new Date(at).toLocaleString(i18n.language)}
      className={`flex items-center gap-1.5 tabular-nums ${left < URGENT_MS ? "text-bad" : "text-wait"}`}
    >
      <Clock className="size-3.5" />
      {left > 0 ? t("inbox.left", { time: formatDuration(left, i18n.language) }) : t("inbox.due")}
    </time>
  );
}
