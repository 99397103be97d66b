import { useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";
import { useTranslation } from "react-i18next";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Time } from "../ui/Time.tsx";
import { BudgetDialog } from "./BudgetDialog.tsx";
import { Meters } from "./Meters.tsx";
import { budgetQuery, useMaySetWorkspaceBudget } from "./queries.ts";

export function WorkspaceBudget() {
  const { t } = useTranslation();
  const heading = useId();
  const owner = { kind: "workspace", id: useWorkspace().id } as const;
  const maySet = useMaySetWorkspaceBudget();
  // Without a limit, the server adds up the whole month.
  const { data: budget, error } = useQuery({ ...budgetQuery(owner), refetchOnWindowFocus: false });
  const [editing, setEditing] = useState(false);
  return (
    <section aria-labelledby={heading} className="mb-2 flex flex-col gap-3 rounded-2xl border bg-card p-4">
      <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-2">
        <div>
          <h2 id={heading} className="text-base font-semibold">
            {t("budget.workspace")}
          </h2>
          <p className="min-h-4 text-xs text-soft">
            {budget?.resets_at && (
              <>
                {t("budget.resets")} <Time value={budget.resets_at} />
              </>
            )}
          </p>
        </div>
        {maySet ? (
          <Button onPress={() => setEditing(true)}>{t("budget.change")}</Button>
        ) : (
          <p className="text-xs text-soft">{t("budget.adminsOnly")}</p>
        )}
      </div>
      {budget && <Meters budget={budget} />}
      {!budget && !error && (
        <p role="status" className="h-10 animate-late text-soft">
          {t("common.loading")}
        </p>
      )}
      <ErrorNotice error={error} />
      {editing && <BudgetDialog owner={owner} onClose={() => setEditing(false)} />}
    </section>
  );
}
