import { memo } from "react";
import { useTranslation } from "react-i18next";
import type { LogEvent } from "../api/types.ts";
import { indent } from "../log/json.ts";
import { useLog } from "../log/SessionLog.ts";
import { type Entry, textOf } from "../log/transcript.ts";
import { CopyButton } from "../ui/Button.tsx";
import { Chevron } from "../ui/Chevron.tsx";
import { ScrollList, useOpenRow } from "../ui/ScrollList.tsx";
import { Loading } from "../ui/States.tsx";
import { Time } from "../ui/Time.tsx";

const GIST_LENGTH = 200;

export function EventTab() {
  const { t } = useTranslation();
  const entries = useLog("entries");
  if (!useLog("loaded")) return <Loading />;
  return (
    <ScrollList label={t("session.events")} items={entries} startAt="start">
      {(entry) => <EventRow key={entry.event.seq} entry={entry} />}
    </ScrollList>
  );
}

const EventRow = memo(({ entry: { event, json } }: { entry: Entry }) => {
  const { t } = useTranslation();
  const [open, toggle] = useOpenRow(String(event.seq));
  return (
    <article className="mx-auto max-w-5xl px-2 sm:px-6">
      <button
        type="button"
        aria-expanded={open}
        onClick={toggle}
        className="flex h-10 w-full items-center gap-3 rounded-lg px-2 text-left -outline-offset-2 hover:bg-wash"
      >
        <Chevron open={open} />
        <span className="min-w-6 text-right font-mono text-xs text-soft">{event.seq}</span>
        <span className="flex min-w-0 sm:min-w-40 sm:shrink-0">
          <span className={`truncate rounded-md px-1.5 py-0.5 font-mono text-xs ${look(event)}`}>
            {event.type}
          </span>
        </span>
        <span className="flex-1 basis-0 truncate text-soft">{gist(event).slice(0, GIST_LENGTH)}</span>
        <Time
          value={event.created_at}
          seconds
          className="hidden shrink-0 text-xs text-soft tabular-nums sm:block"
        />
      </button>
      {open && (
        <div className="relative mx-2 mt-1 mb-3 rounded-xl border bg-card">
          <pre className="verbatim p-4">{indent(json)}</pre>
          <CopyButton label={t("session.copyJson")} text={json} className="absolute top-1.5 right-1.5" />
        </div>
      )}
    </article>
  );
});

function look(event: LogEvent): string {
  if (
    event.type === "run_failed" ||
    event.type === "client_tool_failed" ||
    (event.type === "tool_result" && event.is_error)
  )
    return "bg-bad-wash text-bad";
  if (event.type === "error" || /^(approval|input)_/.test(event.type)) return "bg-wait-wash text-wait";
  if (event.type.startsWith("message_")) return "bg-accent-wash text-accent";
  return "bg-wash";
}

const parts = (...texts: (string | null | undefined)[]) => texts.filter(Boolean).join(" · ");
const names = (named: { name: string }[]) => named.map(({ name }) => name).join(", ");

function gist(event: LogEvent): string {
  switch (event.type) {
    case "message_user":
      return parts(textOf(event.message.content), names(event.attachments));
    case "message_attachments_added":
      return names(event.attachments);
    case "message_assistant":
      return textOf(event.message.content);
    case "tool_call":
      return event.name;
    case "tool_result":
      return textOf(event.content);
    case "approval_requested":
    case "client_tool_dispatched":
      return event.tool;
    case "input_requested":
      return parts(event.request.server, ...event.request.questions.map(({ prompt }) => prompt));
    case "input_resolved":
      return parts(event.resolution.type, event.resolved_by_name);
    case "client_registered":
      return parts(event.name, names(event.tools));
    case "client_tools_updated":
      return names(event.tools);
    case "client_tool_acked":
      return event.call_id;
    case "client_left":
    case "client_tool_failed":
      return event.reason;
    case "approval_resolved":
      return parts(event.decision, event.resolved_by_name, event.deny_message);
    case "session_display_name_changed":
      return event.display_name;
    case "run_failed":
      return event.error;
    case "error":
      return event.message;
    default:
      return "";
  }
}
