import { useTranslation } from "react-i18next";
import { Chevron } from "../ui/Chevron.tsx";
import { useOpenRow } from "../ui/ScrollList.tsx";
import { Markdown } from "./Markdown.tsx";

/** A few words with a rule on either side. */
export const DIVIDER =
  "flex items-center gap-3 py-2 text-center text-xs text-soft before:min-w-4 before:flex-1 before:border-t before:border-line after:min-w-4 after:flex-1 after:border-t after:border-line";

/** Marks where older turns gave way to a summary, which the reader can open. */
export function Summary({ rowKey, text }: { rowKey: string; text: string }) {
  const { t } = useTranslation();
  const [open, toggle] = useOpenRow(rowKey);
  return (
    <>
      <div className={DIVIDER}>
        <button
          type="button"
          aria-expanded={open}
          onClick={toggle}
          className="flex items-center gap-1 rounded py-1 hover:text-ink pointer-coarse:py-3"
        >
          <Chevron open={open} />
          {t("conversation.summarized")}
        </button>
      </div>
      {open && (
        <article aria-label={t("conversation.summary")} className="rounded-xl border bg-card px-4 py-3">
          <p className="mb-2 text-xs text-soft">{t("conversation.summaryHint")}</p>
          <Markdown text={text} streaming={false} />
        </article>
      )}
    </>
  );
}
