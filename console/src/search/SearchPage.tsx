import { Link, useNavigate } from "@tanstack/react-router";
import { Bot, Search, SearchX } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api, body, inWorkspace } from "../api/client.ts";
import { usePages } from "../api/paging.ts";
import { queryClient } from "../api/queries.ts";
import type { Schemas } from "../api/types.ts";
import { Page } from "../shell/Page.tsx";
import { useSearchParams } from "../shell/search.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Badge } from "../ui/Badge.tsx";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { catchLostFocus } from "../ui/focus.ts";
import { ErrorNotice } from "../ui/Notice.tsx";
import { moveBetweenRows } from "../ui/rowKeys.ts";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { Time } from "../ui/Time.tsx";

const MOST_CHARACTERS = 200;
const MOST_EMPTY_PAGES = 10;

export function SearchPage() {
  const { t } = useTranslation();
  const q = useSearchParams()[0].q?.trim() ?? "";
  return (
    <Page title={t("search.title")} lead={t("search.lead")}>
      <div className="flex flex-col gap-4">
        <Query q={q} />
        {q ? (
          <Results key={q} q={q} />
        ) : (
          <Blank icon={Search} title={t("search.start")} text={t("search.startHint")} />
        )}
      </div>
    </Page>
  );
}

/** It searches on Enter and not while typing, when an input method has yet to convert the words. */
function Query({ q }: { q: string }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [typed, setTyped] = useState(q);
  useEffect(() => setTyped(q), [q]);
  const submit = () =>
    typed.trim() === q
      ? queryClient.resetQueries({ queryKey: ["search"] })
      : navigate({ to: "/search", search: { q: typed.trim() } });
  return (
    <search>
      <Form onSubmit={submit}>
        <div className="flex items-center gap-2">
          <Field
            type="search"
            label={t("search.words")}
            hideLabel
            placeholder={t("search.words")}
            autoComplete="off"
            autoFocus={!q}
            enterKeyHint="search"
            maxLength={MOST_CHARACTERS}
            value={typed}
            onChange={setTyped}
            className="flex-1"
          />
          <Button type="submit" tone="primary" className="h-10">
            {t("search.submit")}
          </Button>
        </div>
      </Form>
    </search>
  );
}

function useHits(q: string) {
  const { id } = useWorkspace();
  return usePages(["search", id, q], async ({ limit, after }) => {
    // The server checks only so many messages for a page, so one can be empty before the last.
    for (let pages = 1; ; pages++) {
      const query = { q, limit, after: after ? Number(after) : undefined };
      const data = await body(api.GET("/v1/search", { params: { query }, headers: inWorkspace(id) }));
      if (data.items.length > 0 || !data.next_cursor || pages === MOST_EMPTY_PAGES) return { data };
      after = data.next_cursor;
    }
  });
}

function Results({ q }: { q: string }) {
  const { t } = useTranslation();
  const { data: hits, error, refetch, hasNextPage, isFetchingNextPage, fetchNextPage } = useHits(q);
  const list = useRef<HTMLUListElement>(null);
  const showMore = async (shown: number) => {
    await fetchNextPage();
    // The keyboard goes on from the first new result, once that has been drawn.
    setTimeout(() =>
      requestAnimationFrame(() => {
        list.current?.querySelectorAll("a")[shown]?.focus();
        catchLostFocus();
      }),
    );
  };
  const refused = hasStatus(error, 400);
  const none = hits?.length === 0 && !hasNextPage;
  const count = hits?.length ?? 0;
  return (
    <>
      <p role="status" className={hits && !none ? "text-xs text-soft" : "sr-only"}>
        {refused && t("search.refused")}
        {hits && t(hasNextPage ? "search.foundSoFar" : "search.found", { count })}
      </p>
      {refused && (
        <Blank
          icon={SearchX}
          title={t("search.refused")}
          text={t("search.refusedHint", { most: MOST_CHARACTERS })}
        />
      )}
      {!hits && !refused && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
      {none && <Blank icon={SearchX} title={t("search.none")} text={t("search.noneHint")} />}
      {count > 0 && (
        <ul
          ref={list}
          aria-label={t("search.results")}
          onKeyDown={moveBetweenRows}
          className="divide-y overflow-hidden rounded-2xl border bg-card"
        >
          {hits?.map((hit) => (
            <Hit key={`${hit.session_id} ${hit.seq}`} hit={hit} />
          ))}
        </ul>
      )}
      {hits && <ErrorNotice error={error} />}
      {hasNextPage && (
        <Button className="self-center" isPending={isFetchingNextPage} onPress={() => showMore(count)}>
          {t("search.more")}
        </Button>
      )}
    </>
  );
}

function Hit({ hit }: { hit: Schemas["Hit"] }) {
  const { t } = useTranslation();
  const { before, match, after } = hit.excerpt;
  return (
    <li>
      <Link
        data-row
        to="/sessions/$sessionId"
        params={{ sessionId: hit.session_id }}
        search={{ message: `${hit.seq}` }}
        className="flex flex-col gap-1.5 px-4 py-3 -outline-offset-2 hover:bg-wash"
      >
        <span className={`truncate ${hit.session_name ? "font-medium" : "text-soft"}`}>
          {hit.session_name || t("sessions.untitled")}
        </span>
        <span dir="auto" className="leading-relaxed [word-break:normal] wrap-anywhere">
          {before}
          <mark className="rounded-sm bg-wait-line px-0.5 font-medium text-ink">{match}</mark>
          {after}
        </span>
        <span className="flex items-center gap-3 text-xs text-soft">
          <Badge tone={hit.role === "user" ? "good" : "plain"}>{t(`search.${hit.role}`)}</Badge>
          <span className="flex min-w-0 items-center gap-1.5">
            <Bot className="size-3.5" />
            <span className="truncate">{hit.agent_name}</span>
          </span>
          <Time value={hit.created_at} className="ml-auto shrink-0" />
        </span>
      </Link>
    </li>
  );
}
