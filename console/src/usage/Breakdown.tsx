import { lazy, Suspense } from "react";
import { useTranslation } from "react-i18next";
import { Badge } from "../ui/Badge.tsx";
import { Section } from "../ui/Section.tsx";
import { Loading } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { type Group, groupsOf, type Line } from "./lines.ts";
import { formatCost } from "./money.ts";
import { formatDay } from "./periods.ts";

const Chart = lazy(async () => ({ default: (await import("./Chart.tsx")).Chart }));

export const DIMENSIONS = ["agent", "model", "day"] as const;
type Dimension = (typeof DIMENSIONS)[number];

function Cost({ group }: { group: Group }) {
  const { t, i18n } = useTranslation();
  return (
    <span className="inline-flex items-center justify-end gap-x-2">
      {group.anyUnpriced && (
        <Badge tone="wait">{t(group.anyPriced ? "usage.partlyUnpriced" : "usage.unpriced")}</Badge>
      )}
      {group.anyPriced && formatCost(group.cost, i18n.language)}
    </span>
  );
}

/** The charts, and the same figures as tables. */
export function Breakdown({ lines, days, by }: { lines: Line[]; days: string[]; by: Dimension }) {
  const { t, i18n } = useTranslation();
  const { language } = i18n;
  const count = (value: number, options?: Intl.NumberFormatOptions) =>
    value.toLocaleString(language, options);

  const agentName = ({ agent, agentId }: Line) => {
    const name = agent.name || agentId.slice(-8);
    return agent.deleted ? t("usage.deletedAgent", { name }) : name;
  };
  // Runtime and storage that cost nothing would only add empty rows. They have a table of their own.
  const counted = lines.filter((line) => line.kind === "llm_tokens" || line.cost > 0);
  const groups = {
    agent: () => groupsOf(counted, (line) => line.agentId, agentName),
    model: () =>
      groupsOf(
        counted,
        (line) => `model ${line.model ?? ""}`,
        (line) => line.model ?? t("usage.notTokens"),
      ),
    day: () =>
      groupsOf(
        counted,
        (line) => line.day,
        (line) => formatDay(line.day, language),
      ).sort((a, b) => b.key.localeCompare(a.key)),
  }[by]();
  const series =
    by === "day"
      ? groupsOf(
          counted,
          () => "total",
          () => t("usage.total"),
        )
      : groups;
  const kinds = groupsOf(
    lines.filter((line) => line.kind !== "llm_tokens"),
    (line) => line.kind,
    (line) => t(`usageKind.${line.kind}`),
  );

  const amount = ({ key, quantity }: Group) => {
    const digits = { maximumSignificantDigits: 3 };
    if (key === "storage") return t("usage.gibHours", { amount: count(quantity / 2 ** 30, digits) });
    if (key === "volume_write") return `${count(quantity / 2 ** 20, digits)} MiB`;
    const [unit, ms] =
      quantity < 120e3 ? ["second", 1e3] : quantity < 7200e3 ? ["minute", 60e3] : ["hour", 3600e3];
    return count(quantity / ms, { style: "unit", unit, ...digits });
  };

  return (
    <>
      <Suspense fallback={<Loading />}>
        <div className="grid gap-4 lg:grid-cols-2">
          <Chart
            title={t("usage.costByDay")}
            nothing={t("usage.noCost")}
            days={days}
            groups={series}
            measure="cost"
            format={(cost) => formatCost(cost, language)}
          />
          <Chart
            title={t("usage.tokensByDay")}
            nothing={t("usage.noTokens")}
            days={days}
            groups={series}
            measure="tokens"
            format={count}
            formatTick={(tokens) => count(tokens, { notation: "compact" })}
          />
        </div>
      </Suspense>
      <div className="mt-4">
        {groups.length > 0 && (
          <Section title={t("usage.breakdown")}>
            <Table
              label={t("usage.breakdown")}
              rows={{ data: groups }}
              rowKey={(group) => group.key}
              columns={[
                { header: t(`usage.${by}`), cell: (group) => group.label },
                { header: t("usage.input"), cell: (group) => count(group.input), numeric: true },
                { header: t("usage.cached"), cell: (group) => count(group.cacheRead), numeric: true },
                { header: t("usage.output"), cell: (group) => count(group.output), numeric: true },
                {
                  header: t("usage.cost"),
                  cell: (group) => <Cost group={group} />,
                  numeric: true,
                },
              ]}
              empty={null}
            />
          </Section>
        )}
        {kinds.length > 0 && (
          <Section title={t("usage.notTokens")}>
            <Table
              label={t("usage.notTokens")}
              rows={{ data: kinds }}
              rowKey={(group) => group.key}
              columns={[
                { header: t("usage.kind"), cell: (group) => group.label },
                { header: t("usage.amount"), cell: amount, numeric: true },
                {
                  header: t("usage.cost"),
                  cell: (group) => <Cost group={group} />,
                  numeric: true,
                },
              ]}
              empty={null}
            />
          </Section>
        )}
      </div>
    </>
  );
}
