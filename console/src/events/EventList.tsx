import { useNavigate } from "@tanstack/react-router";
import { type UIEvent, useCallback, useEffect, useRef } from "react";
import { useTranslation } from "react-i18next";
import type { Entry } from "../log/transcript.ts";
import { moveBetweenRows } from "../ui/rowKeys.ts";
import { ScrollList, type ScrollListHandle } from "../ui/ScrollList.tsx";
import { EventRow } from "./EventRow.tsx";

const NEAR_END_PX = 32;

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
  // An Event that a link opened stays in place until the reader moves, even if it is the last of a growing log.
  const pinned = useRef(false);
  const unpin = () => {
    pinned.current = false;
  };
  const lastTop = useRef(0);
  // The list starts and stops following by itself as the reader scrolls, and the switch shows which it does.
  const listFollows = useRef(false);
  const report = useCallback(
    (follows: boolean) => {
      listFollows.current = follows;
      onFollow(follows);
    },
    [onFollow],
  );
  const stopped = useCallback(() => report(false), [report]);
  const scrolled = ({ target }: UIEvent) => {
    if (pinned.current) return;
    const { scrollTop, scrollHeight, clientHeight } = target as HTMLElement;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) report(true);
    else if (scrollTop < lastTop.current) report(false);
    lastTop.current = scrollTop;
  };
  useEffect(() => {
    if (following === listFollows.current) return;
    listFollows.current = following;
    pinned.current = false;
    if (following) list.current?.toEnd();
    else list.current?.toItem(entries.length - 1);
  }, [following, entries.length]);

  const toggled = useCallback(
    (row: number, open: boolean) => {
      opened.current = open ? String(row) : undefined;
      stopped();
      void navigate({ search: (search) => ({ ...search, seq: opened.current }), replace: true });
    },
    [navigate, stopped],
  );

  const index = seq ? entries.findIndex(({ event }) => String(event.seq) === seq) : -1;
  useEffect(() => {
    if (index < 0 || seq === opened.current) return;
    opened.current = undefined;
    pinned.current = true;
    stopped();
  }, [index, seq, stopped]);
  // Near the log's end there is no room to scroll to an Event until it has opened, or more have come.
  const keepInView = useCallback(() => {
    if (pinned.current && index >= 0) list.current?.toItem(index);
  }, [index]);
  useEffect(() => {
    if (index < entries.length) keepInView();
  }, [index, entries.length, keepInView]);

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys are pressed on the rows' buttons
    <div
      className="flex min-h-0 flex-1 flex-col"
      onKeyDown={moveBetweenRows}
      onScrollCapture={scrolled}
      onWheel={unpin}
      onPointerDownCapture={unpin}
      onKeyDownCapture={unpin}
    >
      <ScrollList ref={list} label={t("session.events")} items={entries} startAt="start">
        {(entry) => (
          <EventRow
            key={entry.event.seq}
            entry={entry}
            named={String(entry.event.seq) === seq}
            inCall={inCall}
            onToggle={toggled}
            onReveal={stopped}
            onResize={keepInView}
          />
        )}
      </ScrollList>
    </div>
  );
}
