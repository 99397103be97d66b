import { useQueries } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";
import { useSessionId } from "../log/SessionLog.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { BudgetDialog } from "./BudgetDialog.tsx";
import { reachedOf } from "./limits.ts";
import { Meters } from "./Meters.tsx";
import { budgetQuery, type Owner, useMaySetWorkspaceBudget } from "./queries.ts";

/** Names the budget that stands in a Run's way now, and offers to raise it. `children` is the Retry button. */
export function RaiseBudget({ onRaised, children }: { onRaised: () => void; children: ReactNode }) {
  const { t } = useTranslation();
  const maySet = { session: true, workspace: useMaySetWorkspaceBudget() };
  // The Workspace's comes first: while it is used up, raising the Session's is of no use.
  const owners: Owner[] = [
    { kind: "workspace", id: useWorkspace().id },
    { kind: "session", id: useSessionId() },
  ];
  const budgets = useQueries({ queries: owners.map(budgetQuery) });
  const at = budgets.findIndex(({ data }) => data && reachedOf(data).length > 0);
  const [owner, budget] = [owners[at], budgets[at]?.data];
  const [raising, setRaising] = useState<Owner>();
  return (
    <>
      {owner && budget && (
        <div className="mt-1.5 flex flex-col gap-2 rounded-lg bg-card px-3.5 py-3 sm:max-w-md">
          <p className="font-medium">{t(`budget.${owner.kind}`)}</p>
          <Meters budget={budget} measures={reachedOf(budget)} />
          {!maySet[owner.kind] && <p>{t("budget.askAdmin")}</p>}
        </div>
      )}
      <div className="mt-1.5 flex gap-2 max-sm:flex-col">
        {owner && maySet[owner.kind] && (
          <Button tone="primary" onPress={() => setRaising(owner)}>
            {t("budget.raise")}
          </Button>
        )}
        {children}
      </div>
      {raising && <BudgetDialog owner={raising} onRaised={onRaised} onClose={() => setRaising(undefined)} />}
    </>
  );
}
