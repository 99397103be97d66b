import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { Chevron } from "../ui/Chevron.tsx";
import { useOpenRow } from "../ui/ScrollList.tsx";

/** Names the fallback model that wrote a reply. Opened, it says why each earlier model was not used. */
export function FallbackNote({ rowKey, fallback }: { rowKey: string; fallback: Schemas["FallbackUsed"] }) {
  const { t } = useTranslation();
  const [open, toggle] = useOpenRow(`${rowKey}:fallback`);
  return (
    <div className="mt-1 text-xs text-soft">
      <button
        type="button"
        aria-expanded={open}
        onClick={toggle}
        className="-ml-1 flex items-center gap-1 rounded py-1 pr-1 text-left wrap-anywhere hover:text-ink pointer-coarse:py-3"
      >
        <Chevron open={open} />
        {t("run.fallback", { model: fallback.model })}
      </button>
      {open && (
        <ol className="mt-1 ml-1 flex flex-col gap-2 border-l-2 pl-3.5 wrap-anywhere">
          {fallback.passed_over.map(({ model, code, message }, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: the list never changes, and may name a model twice
            <li key={index}>
              <p className="font-medium text-ink">
                {`${model}: ${t(code === "images_unsupported" ? ["run.noImages"] : [`failure.${code}`, "failure.internal"])}`}
              </p>
              <p lang="en">{message}</p>
            </li>
          ))}
        </ol>
      )}
    </div>
  );
}
