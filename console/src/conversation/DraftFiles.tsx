import { CircleAlert, FileText, RotateCw, X } from "lucide-react";
import { ProgressBar } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { IconButton } from "../ui/Button.tsx";
import { fileSize } from "../ui/fileSize.ts";
import { explain } from "../ui/Notice.tsx";
import { useObjectUrl } from "../ui/useObjectUrl.ts";
import { isPicture } from "./Attachments.tsx";
import type { Draft, DraftFile } from "./Draft.ts";

/** The files that will go with the next message. */
export function DraftFiles({ draft, files }: { draft: Draft; files: DraftFile[] }) {
  const { t } = useTranslation();
  return (
    <ul
      aria-label={t("attachments.title")}
      className="grid max-h-[25dvh] w-full gap-1.5 overflow-y-auto sm:grid-cols-2"
    >
      {files.map((file) => (
        <Chip key={file.key} draft={draft} file={file} />
      ))}
    </ul>
  );
}

function Chip({ draft, file }: { draft: Draft; file: DraftFile }) {
  const { t } = useTranslation();
  const { name, bytes, content, error, progress = 0 } = file;
  const picture = useObjectUrl(content && isPicture(content.type, bytes) ? content : undefined);
  const uploading = !file.uploadId && !error;
  return (
    <li className={`flex min-w-0 items-center rounded-xl py-1.5 pl-1.5 ${error ? "bg-bad-wash" : "bg-wash"}`}>
      <span className="grid size-9 shrink-0 place-items-center text-soft">
        {error && <CircleAlert className="text-bad" />}
        {!error &&
          (picture ? <img src={picture} alt="" className="size-9 rounded-lg object-cover" /> : <FileText />)}
      </span>
      <div className="ml-2 min-w-0 flex-1 text-xs">
        <p title={name} className="truncate text-sm font-medium">
          {name}
        </p>
        {uploading && (
          <ProgressBar
            aria-label={t("attachments.uploading", { name })}
            value={progress}
            maxValue={1}
            className="my-1.5 h-1 rounded-full bg-line"
          >
            <div
              className="h-full rounded-full bg-accent transition-[width]"
              style={{ width: `${progress * 100}%` }}
            />
          </ProgressBar>
        )}
        {file.uploadId && <p className="text-soft">{fileSize(bytes)}</p>}
        {error && (
          <p role="alert" className="text-bad wrap-anywhere">
            {typeof error === "string"
              ? t(`attachments.${error}`)
              : Object.values(explain(error, t)).join(": ")}
          </p>
        )}
      </div>
      {error instanceof Error && (
        <IconButton
          icon={RotateCw}
          label={t("attachments.retry", { name })}
          onPress={() => draft.upload(file)}
        />
      )}
      <IconButton
        icon={X}
        label={t(uploading ? "attachments.cancel" : "attachments.remove", { name })}
        onPress={() => draft.remove(file)}
      />
    </li>
  );
}
