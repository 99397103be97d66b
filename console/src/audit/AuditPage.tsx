import { useNavigate } from "@tanstack/react-router";
import { RefreshCw, ScrollText } from "lucide-react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { usePages } from "../api/paging.ts";
import { Page } from "../shell/Page.tsx";
import { useSearchParams } from "../shell/search.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { EntryRow } from "./EntryRow.tsx";
import { Filters, queryOf } from "./Filters.tsx";

export function AuditPage() {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [search] = useSearchParams();
  const filters = queryOf(search);
  const { data, error, refetch, ...more } = usePages(["audit", "entries", filters], (page) =>
    api.GET("/v1/organization/audit-logs", { params: { query: { ...filters, ...page } } }),
  );
  const buttons = (
    <div className="flex gap-1">
      {Object.values(search).some(Boolean) && (
        <Button tone="quiet" onPress={() => navigate({ to: ".", search: {} })}>
          {t("audit.clear")}
        </Button>
      )}
      <IconButton icon={RefreshCw} label={t("audit.refresh")} onPress={() => refetch()} />
    </div>
  );
  return (
    <Page title={t("nav.audit")} lead={t("audit.lead")} action={buttons}>
      <div className="@container flex flex-col gap-5">
        <Filters />
        {!data && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
        {data?.length === 0 && <Blank icon={ScrollText} title={t("audit.none")} text={t("audit.noneHint")} />}
        {!!data?.length && (
          <ol aria-label={t("nav.audit")} className="divide-y overflow-hidden rounded-2xl border bg-card">
            {data.map((entry) => (
              <EntryRow key={entry.id} entry={entry} />
            ))}
          </ol>
        )}
        {data && <ErrorNotice error={error} />}
        {more.hasNextPage && (
          <Button
            className="self-center"
            isPending={more.isFetchingNextPage}
            onPress={() => more.fetchNextPage()}
          >
            {t("common.more")}
          </Button>
        )}
      </div>
    </Page>
  );
}
