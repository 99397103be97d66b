import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { authorized } from "../api/client.ts";
import { fetchBlob } from "../api/transfer.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { fileSize } from "../ui/fileSize.ts";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Loading } from "../ui/States.tsx";
import { useObjectUrl } from "../ui/useObjectUrl.ts";
import { decode } from "./decode.ts";
import { type Entry, nameOf, type Place, urlOf } from "./queries.ts";

const TEXT_BYTES = 256 * 1024;
const IMAGE_BYTES = 32 * 1024 ** 2;
// Not SVG, which can hold scripts. It is shown as its text.
const IMAGE = /\.(png|jpe?g|gif|webp|avif|bmp)$/i;

interface Props {
  file: Place;
  entry: Entry;
  onDownload: () => void;
  onClose: () => void;
}

export function Preview({ file, entry, onDownload, onClose }: Props) {
  const { t } = useTranslation();
  const name = nameOf(file.path);
  const isImage = IMAGE.test(name) && entry.size <= IMAGE_BYTES;
  const { data, error } = useQuery({
    queryKey: ["volume-preview", file, entry.modified, entry.size],
    queryFn: ({ signal }): Promise<Blob | string | null> =>
      isImage ? fetchBlob(urlOf(file), signal) : fetchStart(urlOf(file), signal),
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
  });
  return (
    <Dialog title={name} wide onClose={onClose}>
      <ErrorNotice error={error} />
      {data === undefined && !error && <Loading />}
      {data instanceof Blob && <Picture blob={data} name={name} />}
      {typeof data === "string" && <Text text={data} cut={entry.size > TEXT_BYTES} />}
      {data === null && <NoPreview />}
      <div className="flex items-center gap-2">
        <span className="mr-auto text-soft">{fileSize(entry.size)}</span>
        <Button onPress={onClose}>{t("volume.close")}</Button>
        <Button tone="primary" onPress={onDownload}>
          <Download />
          {t("volume.download")}
        </Button>
      </div>
    </Dialog>
  );
}

async function fetchStart(url: string, signal: AbortSignal): Promise<string | null> {
  const reader = (await authorized(new Request(url, { signal }))).body?.getReader();
  const start = new Uint8Array(TEXT_BYTES);
  let size = 0;
  while (reader && size < TEXT_BYTES) {
    const { value } = await reader.read();
    if (!value) break;
    const piece = value.subarray(0, TEXT_BYTES - size);
    start.set(piece, size);
    size += piece.length;
  }
  await reader?.cancel();
  return decode(start.subarray(0, size), size === TEXT_BYTES);
}

function Text({ text, cut }: { text: string; cut: boolean }) {
  const { t } = useTranslation();
  return (
    <div className="flex flex-col gap-2">
      <pre
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard
        tabIndex={0}
        className="max-h-[55dvh] overflow-auto rounded-xl bg-side p-3.5 font-mono text-xs leading-relaxed"
      >
        {text || <span className="text-soft">{t("volume.emptyFile")}</span>}
      </pre>
      {cut && <p className="text-xs text-soft">{t("volume.onlyStart", { size: fileSize(TEXT_BYTES) })}</p>}
    </div>
  );
}

function Picture({ blob, name }: { blob: Blob; name: string }) {
  const url = useObjectUrl(blob);
  const [broken, setBroken] = useState<Blob>();
  if (broken === blob) return <NoPreview />;
  return (
    <img
      src={url}
      alt={name}
      onError={() => setBroken(blob)}
      className="max-h-[55dvh] max-w-full self-center rounded-xl border object-contain"
    />
  );
}

function NoPreview() {
  const { t } = useTranslation();
  return <p className="rounded-xl bg-side px-4 py-10 text-center text-soft">{t("volume.noPreview")}</p>;
}
