import { useTranslation } from "react-i18next";
import { CopyButton } from "../ui/Button.tsx";
import { Code } from "../ui/Code.tsx";

export function Json({ label, value }: { label: string; value: unknown }) {
  const { t } = useTranslation();
  const text = JSON.stringify(value, null, 2);
  return (
    <figure aria-label={label} className="flex items-start rounded-xl border bg-side">
      <pre className="verbatim max-h-96 min-w-0 flex-1 overflow-y-auto px-3.5 py-3">
        <Code text={text} language="json" />
      </pre>
      <CopyButton label={t("common.copy")} text={text} className="m-1" />
    </figure>
  );
}
