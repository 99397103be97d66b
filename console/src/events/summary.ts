import type { LogEvent } from "../api/types.ts";
import { textOf } from "../log/transcript.ts";

export const callOf = (event: LogEvent) => ("call_id" in event ? event.call_id : undefined);

export function look(event: LogEvent): string {
  if (
    event.type === "run_failed" ||
    event.type === "client_tool_failed" ||
    (event.type === "tool_result" && event.is_error)
  )
    return "bg-bad-wash text-bad";
  if (event.type === "error" || /^(approval|allowance|input)_/.test(event.type))
    return "bg-wait-wash text-wait";
  if (event.type.startsWith("message_")) return "bg-accent-wash text-accent";
  return "bg-wash";
}

const parts = (...texts: (string | null | undefined)[]) => texts.filter(Boolean).join(" · ");
const names = (named: { name: string }[]) => named.map(({ name }) => name).join(", ");

export function gist(event: LogEvent): string {
  switch (event.type) {
    case "message_user":
      return parts(textOf(event.message.content), names(event.attachments));
    case "message_attachments_added":
      return names(event.attachments);
    case "message_assistant":
      return textOf(event.message.content);
    case "tool_call":
      return parts(event.name, event.waived_by && `waived_by: ${event.waived_by}`);
    case "tool_result":
      return textOf(event.content);
    case "approval_requested":
      return parts(event.tool, event.condition, event.condition_error);
    case "allowance_granted":
      return parts(event.tool, event.server, event.granted_by_name, event.on_behalf_of);
    case "allowance_revoked":
      return parts(event.tool, event.server, event.revoked_by_name);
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
      return parts(
        event.decision,
        event.arguments && "edited",
        event.resolved_by_name,
        event.on_behalf_of,
        event.deny_message,
      );
    case "session_display_name_changed":
      return event.display_name;
    case "session_forked":
      return parts(event.from_session_id, `from_seq: ${event.from_seq}`, event.forked_by_name);
    case "context_compacted":
      return event.summary;
    case "run_failed":
      return event.error;
    case "error":
      return event.message;
    default:
      return "";
  }
}
