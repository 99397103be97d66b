import type { Schemas } from "../api/types.ts";
import { auditAction, type auditCase } from "../i18n/strings/audit.ts";

export type Entry = Schemas["AuditEntry"];
export type Action = keyof typeof auditAction;
type Wording = `auditAction.${Action}` | `auditCase.${keyof typeof auditCase}`;

export const ACTIONS = Object.keys(auditAction) as Action[];

export function idOf(actor: Entry["actor"] | null): string | null {
  switch (actor?.type) {
    case "user":
      return actor.user_id;
    case "api_key":
      return actor.api_key_id;
    case "session_token":
      return actor.session_token_id;
    default:
      return null;
  }
}

/** The key of the sentence that tells an entry. */
export function wordingOf({ action, result, details, actor, subject }: Entry): Wording {
  if (result === "denied") return "auditCase.refused";
  if (action === "approval_resolved" && details.edited) return "auditCase.edited";
  if (action === "approval_resolved" && details.answer === "allow") return "auditCase.allowed";
  if (action === "approval_resolved" && details.answer === "deny") return "auditCase.denied";
  if (action === "input_resolved" && details.answer === "submitted") return "auditCase.submitted";
  if (action === "input_resolved" && details.answer === "declined") return "auditCase.declined";
  if (action === "function_tried" && !subject) return "auditCase.triedPlatform";
  if (subject && subject !== idOf(actor)) {
    if (action === "org_member_added") return "auditCase.added";
    if (action === "login") return "auditCase.signedInAs";
    if (action === "login_refused") return "auditCase.refusedSignInAs";
  }
  const known = ACTIONS.find((each) => each === action);
  if (known) return `auditAction.${known}`;
  return subject ? "auditCase.unknownOn" : "auditCase.unknown";
}
