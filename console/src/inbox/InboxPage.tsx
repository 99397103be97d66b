import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Inbox, WifiOff } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { queryClient } from "../api/queries.ts";
import type { Schemas } from "../api/types.ts";
import { elements, members } from "../log/json.ts";
import { Page } from "../shell/Page.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { catchLostFocus, focusPage } from "../ui/focus.ts";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { inboxCountQuery } from "./InboxCount.tsx";
import { ItemCard, itemId } from "./ItemCard.tsx";
import { type Item, inPlace, type Listing, tidy } from "./lineup.ts";

const REFRESH_MS = 2000;
const PAGE = 50;

async function read(workspaceId: string, pages: number, signal: AbortSignal): Promise<Listing> {
  const items: Item[] = [];
  let after: string | undefined;
  for (let left = pages - 1; ; left--) {
    // As text, since parsing would round the numbers that a person is about to approve.
    const text = await body(
      api.GET("/v1/inbox", {
        params: { query: { limit: PAGE, after } },
        headers: inWorkspace(workspaceId),
        parseAs: "text",
        signal,
      }),
    );
    const page: Schemas["InboxPage"] = JSON.parse(text);
    const texts = elements(members(text).get("items") ?? "");
    for (const [at, item] of page.items.entries()) {
      const event = members(texts[at] ?? "").get("event") ?? "";
      const json = members(event).get("arguments") ?? "";
      items.push({ ...item, key: `${item.session_id}:${item.event.seq}`, json });
    }
    after = page.next_cursor ?? undefined;
    if (after && left > 0) continue;
    queryClient.setQueryData(inboxCountQuery(workspaceId).queryKey, page.total);
    return { items, total: page.total, whole: !after };
  }
}

export function InboxPage() {
  const { t } = useTranslation();
  const { id } = useWorkspace();
  const [pages, setPages] = useState(1);
  const { data, error, refetch, isPlaceholderData } = useQuery({
    queryKey: ["sessions", id, "inbox", pages],
    queryFn: ({ signal }) => read(id, pages, signal),
    refetchInterval: REFRESH_MS,
    placeholderData: keepPreviousData,
    // An old list would open with what has long been settled.
    gcTime: 0,
  });
  // The keyboard goes on from the first new item, since the button has moved past them all or gone.
  const known = useRef<Set<string>>(null);
  const showMore = () => {
    known.current = new Set(data?.items.map(({ key }) => key));
    setPages(pages + 1);
  };
  useEffect(() => {
    if (!known.current || !data || isPlaceholderData) return;
    const first = data.items.find(({ key }) => !known.current?.has(key));
    known.current = null;
    if (first) document.getElementById(itemId(first))?.focus();
    catchLostFocus();
  }, [data, isPlaceholderData]);
  return (
    <Page title={t("inbox.title")} lead={t("inbox.lead")}>
      {!data && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
      {data && <Lineup listing={data} stale={Boolean(error)} />}
      {data && !data.whole && (
        <div className="mt-4 text-center">
          <Button isPending={isPlaceholderData} onPress={showMore}>
            {t("common.more")}
          </Button>
        </div>
      )}
    </Page>
  );
}

/** A finger gives no warning of where it will land, so a touch screen always counts as in use. */
const isInUse = (list: HTMLElement) =>
  list.matches(":hover, :focus-within") ||
  document.querySelector("[role$=dialog]") !== null ||
  matchMedia("(pointer: coarse)").matches;

function Lineup({ listing, stale }: { listing: Listing; stale: boolean }) {
  const { t } = useTranslation();
  const list = useRef<HTMLUListElement>(null);
  const [shown, setShown] = useState({ listing, slots: tidy(listing) });
  if (shown.listing !== listing) setShown({ listing, slots: inPlace(shown.slots, listing) });
  const { slots } = shown;
  const tidyUp = () => setShown({ listing, slots: tidy(listing) });
  const tidyIfLeftAlone = useEffectEvent(() => list.current && !isInUse(list.current) && tidyUp());
  useEffect(() => {
    const timer = setInterval(() => tidyIfLeftAlone(), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <>
      {/* Of one height whatever it says, so that it never moves the list. */}
      <div className="-mt-2 mb-2 flex h-11 items-center justify-between gap-3">
        <p role="status" className={`flex min-w-0 items-center gap-2 ${stale ? "text-wait" : "text-soft"}`}>
          {stale && <WifiOff />}
          {stale ? t("inbox.stale") : listing.total > 0 && t("inbox.count", { count: listing.total })}
        </p>
        {slots.some(({ waits }) => !waits) && (
          <Button
            onPress={() => {
              tidyUp();
              focusPage();
            }}
          >
            {t("inbox.clear")}
          </Button>
        )}
      </div>
      {slots.length === 0 ? (
        <div className="rounded-2xl border border-dashed border-edge">
          <Blank icon={Inbox} title={t("inbox.none")} text={t("inbox.noneHint")} />
        </div>
      ) : (
        <ul ref={list} aria-label={t("inbox.title")} className="flex flex-col gap-4">
          {slots.map(({ item, waits }) => (
            <li key={item.key}>
              <ItemCard item={item} waits={waits} />
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
