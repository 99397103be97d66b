import { Copy, Radio, SearchX, X } from "lucide-react";
import { useMemo, useState } from "react";
import { ToggleButton } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { useLog } from "../log/SessionLog.ts";
import type { Entry } from "../log/transcript.ts";
import { useSearchParams } from "../shell/search.ts";
import { Button, buttonStyle, IconButton } from "../ui/Button.tsx";
import { copy } from "../ui/clipboard.ts";
import { Notice } from "../ui/Notice.tsx";
import { Blank, Loading } from "../ui/States.tsx";
import { EventList } from "./EventList.tsx";
import { ToCall } from "./EventRow.tsx";
import { callOf } from "./summary.ts";
import { TypeFilter } from "./TypeFilter.tsx";

export function EventTab() {
  const entries = useLog("entries");
  return useLog("whole") ? <Events entries={entries} /> : <Loading />;
}

function Events({ entries }: { entries: readonly Entry[] }) {
  const { t } = useTranslation();
  const [{ seq, call, type }, change] = useSearchParams();
  const [following, setFollowing] = useState(false);
  const types = useMemo(() => type?.split(",").filter(Boolean) ?? [], [type]);
  const inCall = useMemo(
    () => (call ? entries.filter(({ event }) => callOf(event) === call) : entries),
    [entries, call],
  );
  const shown = useMemo(() => {
    const passes = (event: Entry["event"]) =>
      (!call || callOf(event) === call) && (types.length === 0 || types.includes(event.type));
    // No filter hides the Event that the address names.
    return entries.filter(({ event }) => passes(event) || String(event.seq) === seq);
  }, [entries, call, types, seq]);
  const showAll = () => change({ call: undefined, type: undefined });
  return (
    <>
      <div className="mx-auto flex w-full max-w-5xl shrink-0 flex-col gap-2 px-4 pt-3 pb-1 sm:px-8">
        <div className="flex items-center gap-2">
          <TypeFilter
            entries={inCall}
            types={types}
            onChange={(chosen) => change({ type: chosen.join(","), seq: undefined })}
          />
          <Count shown={shown.length} all={entries.length} />
          <IconButton
            icon={Copy}
            label={t("events.copyShown")}
            isDisabled={shown.length === 0}
            onPress={() => copy(`[${shown.map(({ json }) => json).join(",\n")}]`)}
          />
          <ToggleButton
            isSelected={following}
            onChange={setFollowing}
            className={`${buttonStyle("plain")} data-selected:border-accent data-selected:bg-accent-wash data-selected:text-accent`}
          >
            <Radio />
            <span className="max-sm:sr-only">{t("events.follow")}</span>
          </ToggleButton>
        </div>
        {call && (
          <CallBar
            call={call}
            entries={inCall}
            onLeave={(first) => change({ call: undefined, type: undefined, seq: seq ?? first })}
          />
        )}
        {seq && !entries.some(({ event }) => String(event.seq) === seq) && (
          <Notice tone="wait" role="alert" title={t("events.missing", { seq })} />
        )}
      </div>
      {shown.length === 0 ? (
        <Blank icon={SearchX} title={t("events.none")} text={t("events.noneHint")}>
          <Button onPress={showAll}>{t("events.showAll")}</Button>
        </Blank>
      ) : (
        <EventList
          seq={seq}
          inCall={Boolean(call)}
          key={`${call} ${type}`}
          entries={shown}
          following={following}
          onFollow={setFollowing}
        />
      )}
    </>
  );
}

function Count({ shown, all }: { shown: number; all: number }) {
  const { t, i18n } = useTranslation();
  const numbers = { shown: shown.toLocaleString(i18n.language), all: all.toLocaleString(i18n.language) };
  return (
    <p className="ml-1 flex-1 truncate text-xs text-soft tabular-nums">
      {shown === all ? t("events.count", { count: all, ...numbers }) : t("events.countOf", numbers)}
    </p>
  );
}

interface CallBarProps {
  call: string;
  entries: readonly Entry[];
  /** Given the call's first Event, so that the whole log opens at the same place. */
  onLeave: (seq: string | undefined) => void;
}

function CallBar({ call, entries, onLeave }: CallBarProps) {
  const { t } = useTranslation();
  const first = entries[0]?.event;
  return (
    <div className="flex items-center rounded-xl border bg-side py-1 pr-1 pl-3.5">
      <p className="min-w-0 flex-1 py-1.5 max-sm:text-xs font-medium wrap-anywhere">
        {t("events.ofCall", { name: first?.type === "tool_call" ? first.name : call })}
      </p>
      {first && <ToCall call={call} />}
      <IconButton icon={X} label={t("events.showAll")} onPress={() => onLeave(first && String(first.seq))} />
    </div>
  );
}
