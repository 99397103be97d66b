import { ArrowDown } from "lucide-react";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { formatAmount, MEASURES } from "../budgets/limits.ts";
import { RunFailure } from "../conversation/RunFailure.tsx";
import { useLog } from "../log/SessionLog.ts";
import { Badge } from "../ui/Badge.tsx";
import { Button } from "../ui/Button.tsx";
import { Notice } from "../ui/Notice.tsx";
import { OriginalLink } from "./OriginalLink.tsx";
import { StopReplay } from "./ReplayNote.tsx";

type Comparison = Schemas["Comparison"];

const TONES = { running: "good", completed: "plain", failed: "bad", cancelled: "plain" } as const;

function verdictOf({ status, parts_at, calls_part_at }: Comparison) {
  if (calls_part_at !== null) return "callsDiffer";
  if (status === "completed") return parts_at === null ? "same" : "wordsDiffer";
  return parts_at === null ? "sameSoFar" : "wordsDifferSoFar";
}

/** How far a replay has come, where it parts from its original, and what each has spent. */
export function Outcome({ comparison, goTo }: { comparison: Comparison; goTo: (step: number) => void }) {
  const { t } = useTranslation();
  const { status, original, replayed, parts_at, calls_part_at } = comparison;
  const failure = useLog("rows").findLast((row) => row.kind === "failure");
  const jump = (index: number | null, name: "goToFirst" | "goToCalls") =>
    index !== null && (
      <Button onPress={() => goTo(index + 1)}>
        <ArrowDown />
        {t(`comparison.${name}`, { number: index + 1 })}
      </Button>
    );
  return (
    <>
      <div className="flex flex-wrap items-center gap-2">
        <p role="status" className="mr-auto flex items-center gap-2.5 py-1.5 font-medium">
          <Badge tone={TONES[status]}>{t(`comparison.${status}`)}</Badge>
          {t(`comparison.${verdictOf(comparison)}`)}
        </p>
        {jump(parts_at, "goToFirst")}
        {calls_part_at !== parts_at && jump(calls_part_at, "goToCalls")}
        {status === "running" && <StopReplay />}
      </div>
      {status === "failed" &&
        (failure ? (
          <RunFailure key={failure.key} event={failure.event} latest />
        ) : (
          <Notice tone="bad" title={t("failure.internal")}>
            {comparison.error}
          </Notice>
        ))}
      <div className="grid gap-3 @xl:grid-cols-2">
        <Side name={t("comparison.original")} side={original}>
          <OriginalLink id={original.session_id} />
        </Side>
        <Side name={t("comparison.replayed")} side={replayed} />
      </div>
      {[original, replayed].some(({ spent }) => spent?.tokens && !spent.cost) && (
        <p className="-mt-2 text-xs text-soft">{t("budget.unpriced")}</p>
      )}
    </>
  );
}

function Side({
  name,
  side,
  children,
}: {
  name: string;
  side: Schemas["ComparedSide"];
  children?: ReactNode;
}) {
  const { t, i18n } = useTranslation();
  const { spent } = side;
  return (
    <section aria-label={name} className="rounded-2xl border bg-card px-4 py-3">
      <div className="flex flex-wrap items-baseline justify-between gap-x-4 text-xs">
        <h2 className="text-sm font-semibold">{`${name} · ${t("sessions.version", { version: side.agent_version })}`}</h2>
        {children}
      </div>
      {spent && (
        <dl className="mt-2 flex flex-wrap gap-x-6 gap-y-1">
          {MEASURES.map((measure) => (
            <div key={measure}>
              <dt className="text-xs text-soft">{t(`budget.${measure}`)}</dt>
              <dd className="font-medium tabular-nums">
                {formatAmount(measure, spent[measure], i18n.language)}
              </dd>
            </div>
          ))}
        </dl>
      )}
    </section>
  );
}
