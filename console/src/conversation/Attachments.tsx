import { useQuery } from "@tanstack/react-query";
import { Download, FileText, LoaderCircle } from "lucide-react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { download, fetchBlob } from "../api/transfer.ts";
import type { Attachment } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { fileSize } from "../ui/fileSize.ts";
import { useObjectUrl } from "../ui/useObjectUrl.ts";

const MAX_PICTURE_BYTES = 10 * 1024 ** 2;

/** Never an SVG, whose scripts would run as the console if the picture were opened in a tab. */
export const isPicture = (mediaType: string, bytes: number) =>
  /^image\/(png|jpeg|gif|webp)$/.test(mediaType) && bytes <= MAX_PICTURE_BYTES;

/** The files of a message, from a person or from the Agent. */
export function Attachments({ files, className = "" }: { files: Attachment[]; className?: string }) {
  const { t } = useTranslation();
  return (
    <ul
      aria-label={t("attachments.title")}
      className={`flex max-w-full flex-wrap items-end gap-2 ${className}`}
    >
      {files.map((file) => (
        <Attached key={file.id} file={file} />
      ))}
    </ul>
  );
}

function Attached({ file: { id, name, media_type, bytes, image_sha256 } }: { file: Attachment }) {
  const { t } = useTranslation();
  const path = { session_id: useSessionId(), attachment_id: id };
  const session = `/v1/sessions/${path.session_id}`;
  const url = `${session}/attachments/${id}`;
  const save = useAction({
    run: () =>
      body(api.GET("/v1/sessions/{session_id}/attachments/{attachment_id}/link", { params: { path } })),
    onSuccess: (link) => download(link, name),
    toastError: true,
  });
  return (
    <li className="w-56 max-w-full overflow-hidden rounded-xl border bg-card">
      {(image_sha256 || isPicture(media_type, bytes)) && (
        <Thumbnail url={image_sha256 ? `${session}/images/${image_sha256}` : url} name={name} />
      )}
      <button
        type="button"
        aria-label={t("attachments.download", { name })}
        title={name}
        onClick={() => save.isPending || save.mutate()}
        className="flex w-full items-center gap-2.5 px-3 py-2 text-left -outline-offset-2 hover:bg-side"
      >
        <FileText className="text-soft" />
        <span className="min-w-0 flex-1">
          <span className="block truncate font-medium">{name}</span>
          <span className="block text-xs text-soft">{fileSize(bytes)}</span>
        </span>
        {save.isPending ? <LoaderCircle className="animate-spin" /> : <Download className="text-soft" />}
      </button>
    </li>
  );
}

function Thumbnail({ url, name }: { url: string; name: string }) {
  const { t } = useTranslation();
  const { data, error } = useQuery({
    queryKey: ["picture", url],
    queryFn: ({ signal }) => fetchBlob(url, signal),
    staleTime: Number.POSITIVE_INFINITY,
  });
  const address = useObjectUrl(data);
  return (
    <div className="grid h-32 place-items-center border-b bg-wash text-xs text-soft">
      {error && t("call.noImage")}
      {address && (
        <a href={address} target="_blank" rel="noreferrer" className="w-full -outline-offset-2">
          <img src={address} alt={name} className="h-32 w-full object-scale-down" />
        </a>
      )}
    </div>
  );
}
