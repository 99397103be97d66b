import { useQuery } from "@tanstack/react-query";
import { ChartColumn, Download } from "lucide-react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { allPages } from "../api/paging.ts";
import { WorkspaceBudget } from "../budgets/WorkspaceBudget.tsx";
import { Page } from "../shell/Page.tsx";
import { useSearchParams } from "../shell/search.ts";
import { useIsOrganizationAdmin, useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Select } from "../ui/Select.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { Breakdown, DIMENSIONS } from "./Breakdown.tsx";
import { csvOf, download } from "./csv.ts";
import { linesOf } from "./lines.ts";
import { formatMonth, isPeriod, lastMonths, RECENT, spanOf } from "./periods.ts";
import { Totals } from "./Totals.tsx";

const MONTHS_OFFERED = 13;
const REPORT = { bucket_width: "1d", limit: 1000 } as const;

/** Without a workspace, the whole organization's. */
async function readLines(workspace_id: string | undefined, starting_at: string, ending_at: string) {
  const group_by = ["workspace_id", "agent_id", "kind", "model"];
  const rows = await allPages(({ after }) => {
    const query = { ...REPORT, starting_at, ending_at, group_by, after };
    return workspace_id
      ? api.GET("/v1/workspaces/{workspace_id}/usage-report", { params: { path: { workspace_id }, query } })
      : api.GET("/v1/organization/usage-report", { params: { query } });
  });
  return rows.flatMap(linesOf);
}

export function UsagePage() {
  const { t, i18n } = useTranslation();
  const workspace = useWorkspace();
  const isAdmin = useIsOrganizationAdmin();
  const [search, change] = useSearchParams();
  const period = search.period && isPeriod(search.period) ? search.period : "30d";
  const by = DIMENSIONS.find((name) => name === search.by) ?? "agent";
  const scope = isAdmin && search.scope === "organization" ? "organization" : "workspace";

  const { starting_at, ending_at, days } = spanOf(period);
  const workspaceId = scope === "workspace" ? workspace.id : undefined;
  const {
    data: lines,
    error,
    refetch,
  } = useQuery({
    queryKey: ["usage", workspaceId, starting_at, ending_at],
    queryFn: () => readLines(workspaceId, starting_at, ending_at),
    // A report is costly, and the whole organization may run only two at a time.
    refetchOnWindowFocus: false,
  });

  const months = new Set([...lastMonths(MONTHS_OFFERED), ...(period in RECENT ? [] : [period])]);
  const periods = [
    ...Object.entries(RECENT).map(([value, days]) => ({ value, label: t("usage.lastDays", { days }) })),
    ...Array.from(months, (value) => ({ value, label: formatMonth(value, i18n.language) })),
  ];

  return (
    <Page
      title={t("nav.usage")}
      lead={t("usage.lead")}
      action={
        <Button
          isDisabled={!lines?.length}
          onPress={() => download(`roost-usage-${days[0]}-to-${days.at(-1)}.csv`, csvOf(lines ?? []))}
        >
          <Download />
          {t("usage.export")}
        </Button>
      }
    >
      <div className="flex flex-col gap-4">
        <WorkspaceBudget />
        <div className="grid grid-cols-2 gap-4 lg:grid-cols-4">
          <Select
            label={t("usage.period")}
            options={periods}
            value={period}
            onChange={(period) => change({ period })}
          />
          <Select
            label={t("usage.by")}
            options={DIMENSIONS.map((value) => ({ value, label: t(`usage.${value}`) }))}
            value={by}
            onChange={(by) => change({ by })}
          />
          {isAdmin && (
            <Select
              label={t("usage.scope")}
              options={[
                { value: "workspace", label: t("usage.thisWorkspace") },
                { value: "organization", label: t("usage.organization") },
              ]}
              value={scope}
              onChange={(scope) => change({ scope })}
              className="max-sm:col-span-2"
            />
          )}
        </div>
        {!lines && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
        {lines?.length === 0 && (
          <Blank icon={ChartColumn} title={t("usage.empty")} text={t("usage.emptyHint")} />
        )}
        {lines && lines.length > 0 && (
          <>
            <Totals lines={lines} />
            <Breakdown lines={lines} days={days} by={by} />
          </>
        )}
      </div>
    </Page>
  );
}
