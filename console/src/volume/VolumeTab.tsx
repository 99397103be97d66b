import { useQuery } from "@tanstack/react-query";
import { HardDrive, Trash2 } from "lucide-react";
import { type DragEvent, useEffect, useState } from "react";
import { Meter } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api, ofSession } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { useLog, useSessionId } from "../log/SessionLog.ts";
import { useSearchParams } from "../shell/search.ts";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { Button } from "../ui/Button.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { fileSize } from "../ui/fileSize.ts";
import { Notice } from "../ui/Notice.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { Area, AreaFrame } from "./Area.tsx";
import { Bar } from "./Bar.tsx";
import { refreshVolume, statusQuery, volumeKey } from "./queries.ts";

/** What even an empty file takes of the quota. */
const ENTRY_BYTES = 16 * 1024;
const NEARLY_FULL = 0.9;

// A file that is dropped beside an area would otherwise replace the console in this tab.
const ignore = (event: DragEvent) => event.preventDefault();

export function VolumeTab() {
  const { t, i18n } = useTranslation();
  const sessionId = useSessionId();
  const { data: status, error, refetch } = useQuery(statusQuery(sessionId));
  const lastResult = useLog("entries").findLast(({ event }) => event.type === "tool_result");
  useEffect(() => void (lastResult && refreshVolume(sessionId)), [sessionId, lastResult]);

  if (hasStatus(error, 404))
    return <Blank icon={HardDrive} title={t("volume.none")} text={t("volume.noneHint")} />;
  if (!status) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  const maxBytes = status.max_upload_bytes;
  const idle = new Intl.NumberFormat(i18n.language, { style: "unit", unit: "hour", unitDisplay: "long" });
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only declines drops
    <div className="relative min-h-0 flex-1 overflow-y-auto" onDragOver={ignore} onDrop={ignore}>
      <div className="mx-auto flex max-w-4xl flex-col gap-9 px-4 py-6 sm:px-6">
        <Quota status={status} />
        <Area
          area="tmp"
          lead={t("volume.tmpLead", { time: idle.format(status.tmp_idle_secs / 3600) })}
          maxBytes={maxBytes}
        />
        {status.areas.includes("data") ? (
          <Area area="data" lead={t("volume.dataLead")} maxBytes={maxBytes} />
        ) : (
          <AreaFrame area="data">
            <p className="rounded-2xl bg-side px-6 py-8 text-center text-balance text-soft">
              {t("volume.dataOff")}
            </p>
          </AreaFrame>
        )}
      </div>
    </div>
  );
}

function Quota({ status: { used_bytes: bytes, quota_bytes } }: { status: Schemas["VolumeStatus"] }) {
  const { t } = useTranslation();
  const [deleting, setDeleting] = useState(false);
  const used = t("volume.used", { used: fileSize(bytes), quota: fileSize(quota_bytes) });
  return (
    <div className="flex flex-col gap-3">
      <div className="flex items-center justify-between gap-6">
        <Meter
          aria-label={t("volume.quota")}
          value={bytes}
          maxValue={quota_bytes}
          valueLabel={used}
          className="flex max-w-64 flex-1 flex-col gap-1.5 text-xs text-soft tabular-nums"
        >
          {used}
          <Bar fraction={bytes / quota_bytes} alarming={bytes >= quota_bytes * NEARLY_FULL} />
        </Meter>
        <UnlessOperator>
          <Button tone="quiet" onPress={() => setDeleting(true)}>
            <Trash2 />
            {t("volume.deleteAll")}
          </Button>
        </UnlessOperator>
      </div>
      {bytes + ENTRY_BYTES > quota_bytes && <Notice tone="wait" title={t("volume.full")} />}
      {deleting && <DeleteVolume onClose={() => setDeleting(false)} />}
    </div>
  );
}

function DeleteVolume({ onClose }: { onClose: () => void }) {
  const { t } = useTranslation();
  const sessionId = useSessionId();
  const [, change] = useSearchParams();
  const action = useAction({
    run: () => api.DELETE("/v1/sessions/{session_id}/volume", { params: ofSession(sessionId) }),
    refresh: [volumeKey(sessionId)],
    onSuccess: () => {
      change({ tmp: "", data: "" });
      onClose();
    },
  });
  return (
    <ConfirmDialog
      title={t("volume.deleteAllTitle")}
      text={t("volume.deleteAllText")}
      confirm={t("volume.deleteAll")}
      action={action}
      onClose={onClose}
    />
  );
}
