import { useTranslation } from "react-i18next";
import { Bar } from "../volume/Bar.tsx";
import { type Budget, formatAmount, MEASURES, type Measure, reachedOf } from "./limits.ts";

/** What has been spent, against each limit. */
export function Meters({ budget, measures = MEASURES }: { budget: Budget; measures?: readonly Measure[] }) {
  const { t, i18n } = useTranslation();
  const reached = reachedOf(budget);
  return (
    <div className="@container">
      <dl className="grid gap-x-8 gap-y-3 @2xl:grid-cols-3">
        {measures.map((measure) => {
          const limit = budget.limits[measure] ?? null;
          const spent = formatAmount(measure, budget.spent[measure], i18n.language);
          const full = reached.includes(measure);
          return (
            <div
              key={measure}
              className="flex flex-wrap content-start items-baseline justify-between gap-x-3 gap-y-1"
            >
              <dt className="text-xs text-soft @2xl:w-full">
                {t(`budget.${measure}`)}
                {full && <span className="font-medium text-bad">{` · ${t("budget.reached")}`}</span>}
              </dt>
              <dd className="font-medium tabular-nums">
                {limit === null
                  ? t("budget.unlimited", { spent })
                  : t("budget.spentOf", { spent, limit: formatAmount(measure, limit, i18n.language) })}
              </dd>
              {limit !== null && (
                <dd aria-hidden className="w-full">
                  <Bar fraction={full ? 1 : budget.spent[measure] / limit} alarming={full} />
                </dd>
              )}
            </div>
          );
        })}
      </dl>
    </div>
  );
}
