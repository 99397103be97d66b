import {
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
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import type { EventOf } from "../api/types.ts";
import { FormRecord } from "../forms/FormRecord.tsx";
import { members } from "../log/json.ts";
import type { Call, CallState } from "../log/transcript.ts";
import { commandOf, Terminal } from "../sandboxes/Terminal.tsx";
import { Chevron } from "../ui/Chevron.tsx";
import { useOpenRow } from "../ui/ScrollList.tsx";
import { Approval } from "./Approval.tsx";
import { Arguments, Revealed } from "./Arguments.tsx";
import { Result } from "./Result.tsx";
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

export function CallCard({ call }: { call: Call }) {
  const { t } = useTranslation();
  const [open, toggle] = useOpenRow(call.key);
  const awaiting = call.state === "awaiting";
  const { tool } = parseToolName(call.name);
  const command = commandOf(call);
  // A terminal shows the command and the result itself.
  const hasDetails = command === undefined || call.decision || members(call.arguments).size > 1;
  return (
    <article
      aria-label={t("call.name", { tool })}
      className={`overflow-hidden rounded-xl border bg-card ${awaiting ? "border-wait-line shadow-sm" : ""}`}
    >
      {awaiting ? (
        <div className={`${HEAD} bg-wait-wash`}>
          <Summary call={call} />
        </div>
      ) : (
        <button
          type="button"
          aria-expanded={open}
          onClick={toggle}
          className={`${HEAD} rounded-[inherit] -outline-offset-2`}
        >
          <Summary call={call} />
          <Chevron open={open} />
        </button>
      )}
      {command !== undefined && <Terminal command={command} call={call} open={open} />}
      {(open || awaiting) && hasDetails && (
        <div className={`flex flex-col gap-4 border-t p-3.5 ${awaiting ? "border-wait-line" : ""}`}>
          <Section title={t("call.arguments")}>
            {call.state === "preparing" ? (
              <p className="verbatim">{call.arguments}</p>
            ) : (
              <Arguments json={call.arguments} />
            )}
          </Section>
          {call.result && command === undefined && (
            <Section title={t("call.result")}>
              <Result blocks={call.result} />
            </Section>
          )}
          {call.decision && <Decision decision={call.decision} />}
          {awaiting && <Approval callId={call.id} tool={tool} />}
        </div>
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

function Summary({ call }: { call: Call }) {
  const { t } = useTranslation();
  const { source, grant, tool } = parseToolName(call.name);
  const [Icon, look] = LOOKS[call.state];
  return (
    <>
      <Wrench className="text-soft" />
      <span className="flex min-w-0 flex-1 flex-wrap items-baseline gap-x-2.5">
        <span className="font-mono text-[0.8125rem] font-semibold wrap-anywhere">
          <Revealed text={tool} />
        </span>
        <span className="text-xs text-soft">
          {[t(`source.${source}`), grant].filter(Boolean).join(" · ")}
        </span>
      </span>
      <span className={`flex shrink-0 items-center gap-1.5 text-xs font-medium ${look}`}>
        <Icon className="size-3.5" />
        {t(`call.${call.state}`)}
      </span>
    </>
  );
}

function Section({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div>
      <h2 className="mb-1.5 text-xs font-medium text-soft">{title}</h2>
      {children}
    </div>
  );
}

function Decision({ decision }: { decision: EventOf<"approval_resolved"> }) {
  const { t } = useTranslation();
  const name = decision.resolved_by_name || t("call.anApp");
  const key = decision.decision === "allow" ? "call.allowedBy" : "call.deniedBy";
  return <p className="text-xs text-soft">{decision.resolved_by ? t(key, { name }) : t("call.expired")}</p>;
}
