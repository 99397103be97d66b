import { useNavigate } from "@tanstack/react-router";
import { useCallback, useEffect, useLayoutEffect, useRef } from "react";
import { useTranslation } from "react-i18next";
import type { Entry } from "../log/transcript.ts";
import { moveBetweenRows } from "../ui/rowKeys.ts";
import { ScrollList, type ScrollListHandle } from "../ui/ScrollList.tsx";
import { EventRow } from "./EventRow.tsx";

interface Props {
  entries: readonly Entry[];
  /** The Event that the address names. */
  seq: string | undefined;
  inCall: boolean;
  following: boolean;
  onFollow: (following: boolean) => void;
}

export function EventList({ entries, seq, inCall, following, onFollow }: Props) {
  const { t } = useTranslation();
  const navigate = useNavigate({ from: "/sessions/$sessionId/events" });
  const list = useRef<ScrollListHandle>(null);
  // Opening a row puts it in the address, and must not scroll as following a link to it does.
  const opened = useRef<string>(undefined);
  // The list starts and stops following by itself as the reader scrolls, and the switch shows which it does.
  const listFollows = useRef(false);
  const report = (follows: boolean) => {
    listFollows.current = follows;
    onFollow(follows);
  };
  useLayoutEffect(() => {
    if (following === listFollows.current) return;
    if (following) list.current?.toEnd();
    else list.current?.stay();
  }, [following]);

  const toggled = useCallback(
    (row: number, open: boolean) => {
      opened.current = open ? String(row) : undefined;
      void navigate({ search: (search) => ({ ...search, seq: opened.current }), replace: true });
    },
    [navigate],
  );

  const index = seq ? entries.findIndex(({ event }) => String(event.seq) === seq) : -1;
  const toNamed = useCallback(() => list.current?.toItem(index), [index]);
  useEffect(() => {
    if (index < 0 || seq === opened.current) return;
    opened.current = undefined;
    toNamed();
  }, [index, seq, toNamed]);

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys are pressed on the rows' buttons
    <div className="flex min-h-0 flex-1 flex-col" onKeyDown={moveBetweenRows}>
      <ScrollList ref={list} label={t("session.events")} items={entries} startAt="start" onFollow={report}>
        {(entry) => (
          <EventRow
            key={entry.event.seq}
            entry={entry}
            named={String(entry.event.seq) === seq}
            inCall={inCall}
            onToggle={toggled}
            onReveal={toNamed}
          />
        )}
      </ScrollList>
    </div>
  );
}
