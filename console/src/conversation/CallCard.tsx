import { Link } from "@tanstack/react-router";
import {
  ArrowRight,
  Ban,
  CircleCheck,
  CircleSlash,
  CircleX,
  Hand,
  LoaderCircle,
  type LucideIcon,
  MessageCircleQuestion,
  Wrench,
} from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent } from "react";
import { useTranslation } from "react-i18next";
import type { EventOf } from "../api/types.ts";
import { FormRecord } from "../forms/FormRecord.tsx";
import { members } from "../log/json.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { type Call, type CallState, textOf } from "../log/transcript.ts";
import { useShowRequest } from "../request/useShowRequest.ts";
import { useShowFork } from "../rewind/useShowFork.ts";
import { commandOf, Terminal } from "../sandboxes/Terminal.tsx";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { CopyButton } from "../ui/Button.tsx";
import { Chevron } from "../ui/Chevron.tsx";
import { useOpenRow } from "../ui/ScrollList.tsx";
import { Time } from "../ui/Time.tsx";
import { Approval, Condition } from "./Approval.tsx";
import { Arguments } from "./Arguments.tsx";
import { decider } from "./decider.ts";
import { formatDuration } from "./duration.ts";
import { KeptResult } from "./KeptResult.tsx";
import { Result } from "./Result.tsx";
import { ToolTitle } from "./ToolTitle.tsx";
import { parseToolName } from "./toolName.ts";

const LOOKS = {
  preparing: [LoaderCircle, "text-soft *:animate-spin"],
  running: [LoaderCircle, "text-accent *:animate-spin"],
  awaiting: [Hand, "text-wait"],
  asking: [MessageCircleQuestion, "text-wait"],
  dispatched: [LoaderCircle, "text-wait *:animate-spin"],
  completed: [CircleCheck, "text-accent"],
  failed: [CircleX, "text-bad"],
  denied: [Ban, "text-soft"],
  stopped: [CircleSlash, "text-soft"],
} satisfies Record<CallState, [LucideIcon, string]>;

const HEAD = "flex w-full items-center gap-2.5 px-3.5 py-2.5 text-left";
const FOOT_LINK =
  "-my-1 flex items-center gap-1 rounded py-1 hover:text-ink hover:underline pointer-coarse:py-3";

/** The id of a call's card, which can take the focus. */
export const cardId = (callId: string) => `card-${callId}`;

export function CallCard({ call, reply, linked }: { call: Call; reply?: number; linked: boolean }) {
  const { t } = useTranslation();
  const [open, toggle] = useOpenRow(call.key);
  const reveal = useEffectEvent(() => open || toggle());
  useEffect(() => void (linked && reveal()), [linked]);
  const awaiting = call.state === "awaiting";
  const { tool } = parseToolName(call.name);
  const command = commandOf(call);
  return (
    <article
      id={cardId(call.id)}
      tabIndex={-1}
      aria-label={t("call.name", { tool })}
      className={`overflow-clip rounded-xl border bg-card ${awaiting ? "border-wait-line shadow-sm" : ""} ${linked ? "ring-2 ring-accent/50" : ""}`}
    >
      {awaiting ? (
        // Long arguments must not push the tool's name out of sight of whoever allows it.
        <div className={`${HEAD} sticky top-0 z-1 bg-wait-wash`}>
          <Summary call={call} />
        </div>
      ) : (
        <button
          type="button"
          aria-expanded={open}
          onClick={toggle}
          className={`${HEAD} rounded-[inherit] -outline-offset-2`}
        >
          <Summary call={call} glimpse={open || command !== undefined ? undefined : glimpseOf(call)} />
          <Chevron open={open} />
        </button>
      )}
      {command !== undefined && <Terminal command={command} call={call} open={open} />}
      {(open || awaiting) && <Details call={call} reply={reply} inTerminal={command !== undefined} />}
      {call.decision && <Decision decision={call.decision} />}
      {call.waivedBy && (
        <p className="border-t px-3.5 py-2 text-xs text-soft">{t(`waived.${call.waivedBy}`)}</p>
      )}
      {call.appFailure && (
        <p className="border-t px-3.5 py-2.5 text-xs text-bad">{t(`appFailure.${call.appFailure}`)}</p>
      )}
      {call.forms?.map(
        (form) =>
          (form.resolved || call.state !== "asking") && <FormRecord key={form.event.seq} form={form} />,
      )}
    </article>
  );
}

const GLIMPSE_CHARACTERS = 120;

/** The start of the first text among the arguments, which tells apart the calls of one tool. */
function glimpseOf(call: Call): string | undefined {
  if (call.state === "preparing") return;
  const text = Object.values(JSON.parse(call.arguments)).find((value) => typeof value === "string");
  return text?.slice(0, GLIMPSE_CHARACTERS);
}

function Summary({ call, glimpse }: { call: Call; glimpse?: string }) {
  const { t, i18n } = useTranslation();
  const [Icon, look] = LOOKS[call.state];
  return (
    <>
      <Wrench className="text-soft" />
      <span className="flex min-w-0 flex-1 flex-wrap items-baseline gap-x-2.5">
        <ToolTitle {...parseToolName(call.name)} />
        {glimpse && (
          <bdi className="min-w-24 flex-1 basis-0 truncate font-mono text-xs text-soft">{glimpse}</bdi>
        )}
      </span>
      <span className="flex shrink-0 flex-col items-end gap-x-2.5 text-xs sm:flex-row-reverse">
        <span className={`flex items-center gap-1.5 font-medium ${look}`}>
          <Icon className="size-3.5" />
          {t(`call.${call.state}`)}
        </span>
        {call.result && call.workedMs ? (
          <span className="text-soft tabular-nums">{formatDuration(call.workedMs, i18n.language)}</span>
        ) : null}
      </span>
    </>
  );
}

/** A terminal shows the command and the result itself. */
function Details({ call, reply, inTerminal }: { call: Call; reply?: number; inTerminal: boolean }) {
  const { t } = useTranslation();
  const sessionId = useSessionId();
  const showRequest = useShowRequest();
  const showFork = useShowFork();
  const awaiting = call.state === "awaiting";
  if (call.state === "preparing") {
    return <p className="verbatim border-t p-3.5">{call.arguments}</p>;
  }
  return (
    <div className={`flex flex-col gap-3 border-t p-3.5 pt-2 ${awaiting ? "border-wait-line" : ""}`}>
      {(!inTerminal || call.original || members(call.arguments).size > 1) && (
        <Section
          title={t(call.original ? "call.editedArguments" : "call.arguments")}
          copy={t("call.copyArguments")}
          text={call.arguments}
        >
          <Arguments json={call.arguments} />
        </Section>
      )}
      {call.original && (
        <Section title={t("call.original")} copy={t("call.copyOriginal")} text={call.original}>
          <Arguments json={call.original} />
        </Section>
      )}
      {call.result && !inTerminal && (
        <Section title={t("call.result")} copy={t("call.copyResult")} text={textOf(call.result)}>
          <Result blocks={call.result} />
        </Section>
      )}
      {call.kept && <KeptResult callId={call.id} whole={call.kept.whole} />}
      {call.approval &&
        (awaiting ? (
          <Approval sessionId={sessionId} asked={call.approval} json={call.arguments} />
        ) : (
          <Condition asked={call.approval} />
        ))}
      <div className="flex flex-wrap items-center gap-x-4 gap-y-2 text-xs text-soft sm:justify-end">
        {awaiting && call.approval && (
          <p className="mr-auto max-sm:w-full">
            {t("approval.deadline")} <Time value={call.approval.expires_at} />
          </p>
        )}
        <UnlessOperator>
          <button
            type="button"
            aria-haspopup="dialog"
            onClick={() => showRequest(reply)}
            className={FOOT_LINK}
          >
            {t("request.title")}
          </button>
          <button type="button" aria-haspopup="dialog" onClick={() => showFork(reply)} className={FOOT_LINK}>
            {t("fork.open")}
          </button>
        </UnlessOperator>
        <Link
          to="/sessions/$sessionId/events"
          params={{ sessionId }}
          search={{ call: call.id }}
          className={FOOT_LINK}
        >
          {t("call.events")}
          <ArrowRight className="size-3.5" />
        </Link>
      </div>
    </div>
  );
}

function Section(props: { title: string; copy: string; text: string; children: ReactNode }) {
  return (
    <div>
      <div className="flex min-h-9 items-center justify-between">
        <h2 className="text-xs font-medium text-soft">{props.title}</h2>
        {props.text && <CopyButton label={props.copy} text={props.text} className="-mr-2" />}
      </div>
      {props.children}
    </div>
  );
}

function Decision({ decision }: { decision: EventOf<"approval_resolved"> }) {
  const { t } = useTranslation();
  const name = decider(t, decision.resolved_by_name, decision.on_behalf_of);
  const allowed = decision.arguments ? "call.editedBy" : "call.allowedBy";
  const key = decision.decision === "allow" ? allowed : "call.deniedBy";
  return (
    <div className="border-t px-3.5 py-2 wrap-anywhere">
      <p className="text-xs text-soft">
        {decision.resolved_by ? t(key, { name }) : t("call.expired")}
        <Time value={decision.created_at} className="ml-2" />
      </p>
      {decision.resolved_by && decision.deny_message && (
        <p dir="auto" className="mt-0.5 whitespace-pre-wrap">
          {decision.deny_message}
        </p>
      )}
    </div>
  );
}
