import { Link } from "@tanstack/react-router";
import { useTranslation } from "react-i18next";
import { useIsOrganizationAdmin } from "../shell/workspace.ts";
import { Notice } from "../ui/Notice.tsx";
import { type Line, totalOf } from "./lines.ts";
import { formatCost } from "./money.ts";

export function Totals({ lines }: { lines: Line[] }) {
  const { t, i18n } = useTranslation();
  const isAdmin = useIsOrganizationAdmin();
  const total = totalOf(lines);
  const unpriced = new Set(lines.flatMap((line) => (line.model && !line.priced ? [line.model] : [])));
  const figures = [
    [t("usage.cost"), total.anyPriced ? formatCost(total.cost, i18n.language) : t("usage.unpriced")],
    [t("usage.input"), total.input.toLocaleString(i18n.language)],
    [t("usage.output"), total.output.toLocaleString(i18n.language)],
    [t("usage.unpricedTokens"), total.unpricedTokens.toLocaleString(i18n.language)],
  ];
  return (
    <>
      <dl className="grid grid-cols-2 gap-4 lg:grid-cols-4">
        {figures.map(([name, value]) => (
          <div key={name} className="rounded-2xl border bg-card px-4 py-3">
            <dt className="text-xs text-soft">{name}</dt>
            <dd className="mt-1 text-lg font-semibold tabular-nums wrap-anywhere sm:text-xl">{value}</dd>
          </div>
        ))}
      </dl>
      {total.unpricedTokens > 0 && (
        <Notice tone="wait" title={t("usage.unpricedTitle")}>
          {t("usage.unpricedText", { models: [...unpriced].join(", ") })}{" "}
          {isAdmin && (
            <Link to="/settings/rates" className="font-medium whitespace-nowrap underline">
              {t("usage.setRates")}
            </Link>
          )}
        </Notice>
      )}
      {total.estimatedTokens > 0 && (
        <p className="text-xs text-soft">
          {t("usage.estimatedText", { tokens: total.estimatedTokens.toLocaleString(i18n.language) })}
        </p>
      )}
    </>
  );
}
