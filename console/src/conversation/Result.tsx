import { useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";
import { imageQuery } from "../api/queries.ts";
import type { Block } from "../api/types.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { textOf } from "../log/transcript.ts";
import { ErrorNotice } from "../ui/Notice.tsx";
import { useObjectUrl } from "../ui/useObjectUrl.ts";
import { suitsOutline, Value } from "./Arguments.tsx";

export function Result({ blocks }: { blocks: Block[] }) {
  const { t } = useTranslation();
  const text = textOf(blocks);
  const images = new Set(blocks.flatMap((block) => (block.type === "image" ? [block.data.sha256] : [])));
  if (!text && images.size === 0) return <p className="text-soft">{t("call.noResult")}</p>;
  return (
    <div className="flex flex-col items-start gap-2">
      {text && (
        <section
          aria-label={t("call.result")}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari's keyboard cannot scroll it otherwise
          tabIndex={0}
          className="verbatim max-h-96 w-full overflow-y-auto rounded-lg bg-wash px-3 py-2.5"
        >
          {suitsOutline(text) ? <Value json={text.trim()} /> : text}
        </section>
      )}
      {Array.from(images, (sha256) => (
        <ToolImage key={sha256} sha256={sha256} />
      ))}
    </div>
  );
}

/** An `<img>` cannot send the bearer token, so the bytes are fetched first. */
function ToolImage({ sha256 }: { sha256: string }) {
  const { t } = useTranslation();
  const { data: blob, error } = useQuery(imageQuery(useSessionId(), sha256));
  const url = useObjectUrl(blob);
  if (error) return <ErrorNotice error={error} title={t("call.noImage")} />;
  if (!url) return <div className="h-32 w-48 animate-pulse rounded-lg bg-wash" />;
  return (
    <a href={url} target="_blank" rel="noreferrer" className="rounded-lg">
      <img src={url} alt={t("call.image")} className="max-h-80 rounded-lg border" />
    </a>
  );
}
