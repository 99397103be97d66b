import { useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { useSessionId } from "../log/SessionLog.ts";
import type { RunEnd } from "../log/transcript.ts";
import { exactDollars, formatCost } from "../usage/money.ts";

const SETTLING_MS = 1500;

export function RunUsage({ run }: { run: RunEnd }) {
  const { t, i18n } = useTranslation();
  const path = { session_id: useSessionId(), run_id: run.id };
  const { data } = useQuery({
    queryKey: ["runUsage", path],
    queryFn: ({ signal }) =>
      body(api.GET("/v1/sessions/{session_id}/runs/{run_id}/usage", { params: { path }, signal })),
    staleTime: run.stopped ? 0 : Number.POSITIVE_INFINITY,
    // A call that Stop cut short is counted a moment after the run's end.
    refetchInterval: ({ state }) => run.stopped && state.dataUpdateCount === 1 && SETTLING_MS,
  });
  if (!data) return null;
  const { tokens, cost, unpriced_tokens: unpriced } = data;
  const input = tokens.input_tokens + tokens.cache_read_tokens + tokens.cache_write_tokens;
  if (input + tokens.output_tokens === 0 && !cost) return null;
  const count = (amount: number) => amount.toLocaleString(i18n.language);
  const counts = {
    input: count(input),
    cached: count(tokens.cache_read_tokens),
    output: count(tokens.output_tokens),
  };
  return (
    <p className="text-xs text-soft tabular-nums">
      {t(tokens.cache_read_tokens > 0 ? "run.tokensCached" : "run.tokens", counts)}
      {cost !== null && (
        <span title={`$${exactDollars(cost)}`}>{` · ${formatCost(cost, i18n.language)}`}</span>
      )}
      {unpriced > 0 && ` · ${t(cost === null ? "usage.unpriced" : "usage.partlyUnpriced")}`}
      {tokens.estimated && ` · ${t("usage.estimated")}`}
    </p>
  );
}
