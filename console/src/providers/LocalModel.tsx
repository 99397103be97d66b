import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useEffect, useEffectEvent, useRef } from "react";
import { ProgressBar } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { queryClient } from "../api/queries.ts";
import { useAction } from "../api/useAction.ts";
import { useIsOrganizationAdmin, useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { fileSize } from "../ui/fileSize.ts";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { Failure, Loading } from "../ui/States.tsx";
import { Bar } from "../volume/Bar.tsx";
import { localModelQuery, type Provider, providersQuery } from "./queries.ts";

/** Offers the model that the server can run itself, and follows its download. */
export function LocalModel({ onReady }: { onReady: (provider: Provider) => unknown }) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const isAdmin = useIsOrganizationAdmin();
  const { data: local, error, refetch } = useQuery(localModelQuery);
  const download = useAction({
    run: (reference: string) => api.POST("/v1/local-model/download", { body: { reference } }),
    refresh: [localModelQuery.queryKey],
  });
  const use = useAction({
    run: () => queryClient.fetchQuery({ ...providersQuery(workspace.id), staleTime: 0 }),
    onSuccess: (providers) => providers.filter(({ type }) => type === "platform").forEach(onReady),
  });
  const state = local?.state;
  const wasMissing = useRef(false);
  const finished = useEffectEvent(() => use.mutate());
  useEffect(() => {
    if (state === "ready" && wasMissing.current) finished();
    wasMissing.current = state !== undefined && state !== "ready";
  }, [state]);

  if (!local) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  const { downloaded_bytes: done, total_bytes: total } = local;
  const canStart = state === "absent" || state === "failed";
  return (
    <div className="flex flex-col gap-4">
      <p className="leading-relaxed text-soft">
        {state === "ready" ? t("localModel.ready") : t("localModel.offer", { model: local.summary })}
      </p>
      {state === "unsupported" && (
        <Notice tone="wait" title={t("localModel.unsupported")}>
          {t("localModel.unsupportedHint")}
        </Notice>
      )}
      {state === "failed" && (
        <Notice tone="bad" role="alert" title={t("localModel.failed")}>
          {t("localModel.failedHint")}
          <span lang="en" className="mt-1.5 block text-xs text-soft">
            {local.error}
          </span>
        </Notice>
      )}
      {state === "downloading" && (
        <ProgressBar
          aria-label={t("localModel.downloading")}
          value={done}
          maxValue={total ?? 1}
          isIndeterminate={!total}
        >
          <p className="mb-2 flex justify-between gap-4 font-medium">
            {t("localModel.downloading")}
            {total && (
              <span className="font-normal text-soft tabular-nums">{`${fileSize(done)} / ${fileSize(total)}`}</span>
            )}
          </p>
          <Bar fraction={total ? done / total : 0} />
          <p className="mt-2 text-xs text-soft">{t("localModel.goesOn")}</p>
        </ProgressBar>
      )}
      <ErrorNotice error={download.error ?? use.error} />
      {canStart && !isAdmin && <Notice tone="wait" title={t("localModel.adminsOnly")} />}
      {canStart && isAdmin && (
        <Button
          tone="primary"
          className="sm:self-start"
          isPending={download.isPending}
          onPress={() => download.mutate(local.reference)}
        >
          <Download />
          {t("localModel.download")}
        </Button>
      )}
      {state === "ready" && (
        <Button
          tone="primary"
          className="sm:self-start"
          isPending={use.isPending}
          onPress={() => use.mutate()}
        >
          {t("localModel.use")}
        </Button>
      )}
    </div>
  );
}
