import type { ParseKeys } from "i18next";
import { Fragment, type ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { type Entry, idOf, wordingOf } from "./wording.ts";

const MARK = "\0";
const ROLES = new Map<unknown, ParseKeys>([
  ["admin", "audit.admin"],
  ["operator", "audit.operatorRole"],
]);

export function Sentence({ entry }: { entry: Entry }) {
  const { t } = useTranslation();
  const { action, names } = entry;
  // "Deleted the Agent" says it already.
  const justDeleted =
    /^(?!volume_|sandbox_|session_allowance_).*_(deleted|revoked)$/.test(action) &&
    names.subject?.state === "deleted";
  const parts: Record<string, ReactNode> = {
    actor: <Actor entry={entry} />,
    subject: <Name id={entry.subject} named={justDeleted ? null : names.subject} />,
    workspace: <Name id={entry.workspace_id} named={names.workspace} />,
    role: t(ROLES.get(entry.details.role) ?? "audit.member"),
    package: <code>{String(entry.details.package)}</code>,
    sandbox: <code>{String(entry.details.name)}</code>,
    tool: <code>{String(entry.details.tool)}</code>,
    action: <code>{action}</code>,
    permission: <code>{entry.missing_permission}</code>,
  };
  // The sentence is cut at marks, so names never pass through the translator as text to be parsed.
  const marks = Object.fromEntries(Object.keys(parts).map((name) => [name, MARK + name + MARK]));
  const pieces = t(wordingOf(entry), { replace: marks }).split(MARK);
  return pieces.map((piece, at) => (at % 2 ? <Fragment key={piece}>{parts[piece]}</Fragment> : piece));
}

export function Actor({ entry: { actor, names } }: { entry: Entry }) {
  const { t } = useTranslation();
  const name = <Name id={idOf(actor)} named={names.actor} />;
  switch (actor.type) {
    case "user":
      return name;
    case "api_key":
      return (
        <>
          {t("audit.apiKey")} {name}
        </>
      );
    default:
      return (
        <b className="font-semibold">
          {t(`audit.${actor.type === "session_token" ? "sessionToken" : actor.type}`)}
        </b>
      );
  }
}

/** Without a name, the end of the id: its beginning is the time, which neighbours share. */
export function Name({ id, named }: { id: string | null; named: Entry["names"]["subject"] }) {
  const { t } = useTranslation();
  if (named?.state === "current" && named.name) return <bdi className="font-semibold">{named.name}</bdi>;
  return (
    <span className="whitespace-nowrap">
      <code>{id?.slice(-8)}</code>
      {named?.state === "deleted" && <span className="text-soft"> {t("audit.deleted")}</span>}
    </span>
  );
}
