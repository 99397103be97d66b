import { useTranslation } from "react-i18next";
import { CopyButton } from "../ui/Button.tsx";

const WAYS = [
  ["anthropic", "ANTHROPIC_API_KEY=… roost serve"],
  ["openai", "OPENAI_API_KEY=… roost serve"],
  ["url", "roost serve --model-url URL"],
  ["local", "roost serve --local-model MODEL"],
] as const;

export function NoAgent() {
  const { t } = useTranslation();
  return (
    <section className="rounded-2xl border bg-card p-5 sm:p-6">
      <h2 className="text-base font-semibold">{t("noAgent.title")}</h2>
      <p className="mt-1.5 leading-relaxed text-soft">{t("noAgent.restart")}</p>
      <dl className="my-5 flex flex-col gap-3">
        {WAYS.map(([way, command]) => (
          <div key={way}>
            <dt className="mb-1 text-xs font-medium text-soft">{t(`noAgent.${way}`)}</dt>
            <dd className="flex items-center justify-between rounded-lg bg-wash pl-3">
              <code className="verbatim">{command}</code>
              <CopyButton label={t("common.copy")} text={command} />
            </dd>
          </div>
        ))}
      </dl>
      <p className="leading-relaxed text-soft">{t("noAgent.api")}</p>
    </section>
  );
}
