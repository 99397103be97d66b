import type { TFunction } from "i18next";
import { useEffect, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import type { LogEvent } from "../api/types.ts";
import { useLog } from "../log/SessionLog.ts";

const KEPT = 3;

function newsOf(event: LogEvent, t: TFunction): string | undefined {
  switch (event.type) {
    case "message_user":
      return t("announce.message", { name: event.sent_by_name || t("call.anApp") });
    case "approval_requested":
      return t("announce.approval", { tool: event.tool });
    case "approval_resolved":
      return t(`announce.${event.decision}`);
    case "input_requested":
      return t("announce.form");
    case "run_completed":
    case "run_failed":
    case "run_cancelled":
      return t(`announce.${event.type}`);
  }
}

/**
 * Tells a screen reader what happens from the moment the conversation is open. The list cannot be the live
 * region: it would speak every token, and every row that scrolling brings back.
 */
export function Announcer() {
  const { t } = useTranslation();
  const entries = useLog("entries");
  const heard = useRef(entries.at(-1)?.event.seq ?? 0);
  const [told, setTold] = useState<{ seq: number; text: string }[]>([]);
  useEffect(() => {
    const unheard = entries.findLastIndex(({ event }) => event.seq <= heard.current) + 1;
    const news = entries.slice(unheard).flatMap(({ event }) => {
      const text = newsOf(event, t);
      return text ? [{ seq: event.seq, text }] : [];
    });
    heard.current = entries.at(-1)?.event.seq ?? 0;
    if (news.length > 0) setTold((before) => [...before, ...news].slice(-KEPT));
  }, [entries, t]);
  return (
    <div aria-live="polite" aria-relevant="additions" className="sr-only">
      {told.map(({ seq, text }) => (
        <p key={seq}>{text}</p>
      ))}
    </div>
  );
}
