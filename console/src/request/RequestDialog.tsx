import { useQuery } from "@tanstack/react-query";
import { Copy, Download } from "lucide-react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { saveBlob } from "../api/transfer.ts";
import { members } from "../log/json.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { Button } from "../ui/Button.tsx";
import { copy } from "../ui/clipboard.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { fileSize } from "../ui/fileSize.ts";
import { Failure, Loading } from "../ui/States.tsx";
import { Children } from "./Outline.tsx";

export function RequestDialog({ seq, onClose }: { seq: number; onClose: () => void }) {
  const { t } = useTranslation();
  const path = { session_id: useSessionId(), seq };
  const { data, error, refetch } = useQuery({
    queryKey: ["model-request", path],
    queryFn: async ({ signal }) => {
      const answer = members(
        await body(
          api.GET("/v1/sessions/{session_id}/events/{seq}/request", {
            params: { path },
            parseAs: "text",
            signal,
          }),
        ),
      );
      const json = answer.get("body") ?? "{}";
      return { format: JSON.parse(answer.get("format") ?? '""') as string, json, file: new Blob([json]) };
    },
    staleTime: Number.POSITIVE_INFINITY,
    // With its images, one may be tens of megabytes.
    gcTime: 0,
  });
  return (
    <Dialog wide title={t("request.title")} onClose={onClose}>
      <p className="-mt-2 leading-relaxed text-soft">{t("request.lead")}</p>
      {data ? (
        <div>
          <p className="mb-1.5 text-xs text-soft">
            {t("request.facts", { format: data.format, size: fileSize(data.file.size) })}
          </p>
          <div className="verbatim rounded-lg bg-wash px-3 py-2.5">
            <Children json={data.json} depth={0} />
          </div>
        </div>
      ) : error ? (
        <Failure error={error} retry={refetch} />
      ) : (
        <Loading />
      )}
      <div className="sticky -bottom-5 -mx-5 -mb-5 flex flex-wrap gap-2 border-t bg-card px-5 py-3 sm:-bottom-6 sm:-mx-6 sm:-mb-6 sm:px-6">
        <Button isDisabled={!data} onPress={() => data && copy(data.json)}>
          <Copy className="max-sm:hidden" />
          {t("common.copy")}
        </Button>
        <Button
          isDisabled={!data}
          onPress={() => data && saveBlob(data.file, `${path.session_id}-request-${seq}.json`)}
        >
          <Download className="max-sm:hidden" />
          {t("request.download")}
        </Button>
        <Button tone="primary" className="ml-auto" onPress={onClose}>
          {t("request.close")}
        </Button>
      </div>
    </Dialog>
  );
}
