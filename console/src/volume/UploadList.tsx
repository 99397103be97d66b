import { RotateCw, X } from "lucide-react";
import { ProgressBar } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { Button, IconButton } from "../ui/Button.tsx";
import { fileSize } from "../ui/fileSize.ts";
import { explain } from "../ui/Notice.tsx";
import { Bar } from "./Bar.tsx";
import type { Place } from "./queries.ts";
import { dismiss, retry, TooLarge, type Upload, useUploads } from "./uploads.ts";

const SHOWN = 6;
const ORDER = { sending: 0, failed: 1, waiting: 2 };

/** The uploads to one area that are under way or have failed. */
export function UploadList({ area, maxBytes }: { area: Place; maxBytes: number }) {
  const { t } = useTranslation();
  const uploads = useUploads(area).toSorted((a, b) => ORDER[a.state.is] - ORDER[b.state.is]);
  if (uploads.length === 0) return null;
  return (
    <ul aria-label={t("volume.uploads")} className="divide-y rounded-2xl border bg-card">
      {uploads.slice(0, SHOWN).map((upload) => (
        <Row key={upload.id} upload={upload} maxBytes={maxBytes} />
      ))}
      {uploads.length > SHOWN && (
        <li className="flex items-center justify-between gap-3 py-1.5 pr-2 pl-4 text-soft">
          {t("volume.moreUploads", { number: uploads.length - SHOWN })}
          <Button tone="quiet" onPress={() => uploads.forEach(dismiss)}>
            {t("volume.cancelAll")}
          </Button>
        </li>
      )}
    </ul>
  );
}

function Row({ upload, maxBytes }: { upload: Upload; maxBytes: number }) {
  const { t } = useTranslation();
  const { state, file } = upload;
  const name = upload.to.path;
  const cause = (error: unknown) => {
    if (error instanceof TooLarge) return t("volume.tooLarge", { limit: fileSize(maxBytes) });
    return explain(error, t).detail;
  };
  const fraction = state.is === "sending" ? state.fraction : 0;
  return (
    <li className="flex items-center gap-1 py-2 pr-2 pl-4">
      <div className="mr-2 flex min-w-0 flex-1 flex-col gap-1.5">
        <p className="flex justify-between gap-3">
          <span className="truncate font-medium">{name}</span>
          <span className="shrink-0 text-soft tabular-nums">{fileSize(file.size)}</span>
        </p>
        {state.is === "failed" ? (
          <p role="alert" className="text-bad wrap-anywhere">
            {cause(state.error)}
          </p>
        ) : (
          <ProgressBar aria-label={t("volume.uploading", { name })} value={fraction} maxValue={1}>
            <Bar fraction={fraction} />
          </ProgressBar>
        )}
      </div>
      {state.is === "failed" && !(state.error instanceof TooLarge) && (
        <IconButton icon={RotateCw} label={t("volume.retryUpload", { name })} onPress={() => retry(upload)} />
      )}
      <IconButton icon={X} label={t("volume.cancelUpload", { name })} onPress={() => dismiss(upload)} />
    </li>
  );
}
