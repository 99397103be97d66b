import { useTranslation } from "react-i18next";
import { Revealed } from "./Arguments.tsx";
import type { ToolName } from "./toolName.ts";

/** A Tool's name, and where it comes from. */
export function ToolTitle({ source, grant, tool }: ToolName) {
  const { t } = useTranslation();
  return (
    <>
      <span className="font-mono text-[0.8125rem] font-semibold wrap-anywhere">
        <Revealed text={tool} />
      </span>
      <span className="text-xs text-soft">{[t(`source.${source}`), grant].filter(Boolean).join(" · ")}</span>
    </>
  );
}
