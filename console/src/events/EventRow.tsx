import { Link } from "@tanstack/react-router";
import { Copy, Link2, ListFilter, MessagesSquare } from "lucide-react";
import { memo, useEffect, useEffectEvent } from "react";
import { useTranslation } from "react-i18next";
import { indent } from "../log/json.ts";
import { useSessionId } from "../log/SessionLog.ts";
import type { Entry } from "../log/transcript.ts";
import { Button, buttonStyle } from "../ui/Button.tsx";
import { Chevron } from "../ui/Chevron.tsx";
import { Code } from "../ui/Code.tsx";
import { copy } from "../ui/clipboard.ts";
import { useOpenRow } from "../ui/ScrollList.tsx";
import { Time } from "../ui/Time.tsx";
import { callOf, gist, look } from "./summary.ts";

const GIST_LENGTH = 200;

interface Props {
  entry: Entry;
  /** The address names this Event. */
  named: boolean;
  /** The list already shows one call alone. */
  inCall: boolean;
  onToggle: (seq: number, open: boolean) => void;
  /** It has opened because the address names it. */
  onReveal: () => void;
}

export const EventRow = memo(({ entry, named, inCall, onToggle, onReveal }: Props) => {
  const { event } = entry;
  const [open, toggle] = useOpenRow(String(event.seq));
  const reveal = useEffectEvent(() => {
    if (open) return;
    toggle();
    onReveal();
  });
  useEffect(() => {
    if (named) reveal();
  }, [named]);
  return (
    <article className="mx-auto max-w-5xl px-2 sm:px-6">
      <button
        type="button"
        data-row
        aria-expanded={open}
        aria-current={named}
        onClick={() => {
          toggle();
          onToggle(event.seq, !open);
        }}
        className="flex h-10 w-full items-center gap-3 rounded-lg px-2 text-left -outline-offset-2 hover:bg-wash aria-[current=true]:bg-side pointer-coarse:h-11"
      >
        <Chevron open={open} />
        <span className="min-w-6 shrink-0 text-right font-mono text-xs text-soft">{event.seq}</span>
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
      {open && <Details entry={entry} inCall={inCall} />}
    </article>
  );
});

function Details({ entry: { event, json }, inCall }: { entry: Entry; inCall: boolean }) {
  const { t } = useTranslation();
  const sessionId = useSessionId();
  const call = callOf(event);
  const address = `${location.origin}/sessions/${sessionId}/events?seq=${event.seq}`;
  return (
    <div className="mx-2 mt-1 mb-3 rounded-xl border bg-card">
      <div className="flex flex-wrap border-b p-1 text-xs">
        <Button tone="quiet" onPress={() => copy(json)}>
          <Copy />
          {t("events.copyJson")}
        </Button>
        <Button tone="quiet" onPress={() => copy(address)}>
          <Link2 />
          {t("events.copyLink")}
        </Button>
        {call && !inCall && (
          <>
            <Link
              to="/sessions/$sessionId/events"
              params={{ sessionId }}
              search={{ call }}
              className={buttonStyle("quiet")}
            >
              <ListFilter />
              {t("events.onlyCall")}
            </Link>
            <ToCall call={call} />
          </>
        )}
      </div>
      <pre className="verbatim p-4">
        <Code text={indent(json)} language="json" />
      </pre>
    </div>
  );
}

export function ToCall({ call }: { call: string }) {
  const { t } = useTranslation();
  const sessionId = useSessionId();
  return (
    <Link to="/sessions/$sessionId" params={{ sessionId }} search={{ call }} className={buttonStyle("quiet")}>
      <MessagesSquare />
      {t("events.toCall")}
    </Link>
  );
}
