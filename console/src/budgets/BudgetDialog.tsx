import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { useAction } from "../api/useAction.ts";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { Failure, Loading } from "../ui/States.tsx";
import { MEASURES, type Measure, parseLimit, reachedOf, typedLimit } from "./limits.ts";
import { Meters } from "./Meters.tsx";
import { budgetQuery, type Owner, setLimits } from "./queries.ts";

interface Props {
  owner: Owner;
  /** Goes on with a Run that the budget stopped. With it, each limit must leave something to spend. */
  onRaised?: () => void;
  onClose: () => void;
}

export function BudgetDialog({ owner, onRaised, onClose }: Props) {
  const { t } = useTranslation();
  const query = budgetQuery(owner);
  const { data: budget, error, refetch } = useQuery(query);
  const [edits, setEdits] = useState<Partial<Record<Measure, string>>>({});
  const textOf = (measure: Measure) => edits[measure] ?? typedLimit(measure, budget?.limits[measure]);
  const save = useAction({
    run: () =>
      setLimits(owner, Object.fromEntries(MEASURES.map((each) => [each, parseLimit(each, textOf(each))]))),
    refresh: [query.queryKey],
    done: t("common.saved"),
    onSuccess: () => {
      onClose();
      onRaised?.();
    },
  });
  const flawOf = (measure: Measure, typed: string) => {
    const limit = parseLimit(measure, typed);
    if (limit === undefined) return t(measure === "cost" ? "budget.invalidCost" : "budget.invalidCount");
    return onRaised && budget && limit !== null && limit <= budget.spent[measure] ? t("budget.tooLow") : null;
  };
  return (
    <FormDialog
      title={t(`budget.${owner.kind}`)}
      confirm={t(onRaised ? "budget.saveAndGoOn" : "common.save")}
      // Saving before the limits have been read would remove them.
      action={{ ...save, mutate: () => budget && save.mutate() }}
      onClose={onClose}
    >
      <p className="-mt-2 leading-relaxed text-soft">{t(`budget.${owner.kind}Lead`)}</p>
      {!budget && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
      {budget && (
        <>
          <div className="rounded-xl border px-3.5 py-3">
            <p className="mb-2 font-medium">{t("budget.spent")}</p>
            <Meters budget={budget} />
          </div>
          {MEASURES.map((measure) => (
            <Field
              key={measure}
              label={t(`budget.${measure}Limit`)}
              hint={measure === "cost" ? t("budget.costHint") : undefined}
              placeholder={t("budget.noLimit")}
              inputMode={measure === "cost" ? "decimal" : "numeric"}
              autoComplete="off"
              // On a small screen, the limit that stopped the Run may be out of sight.
              autoFocus={Boolean(onRaised) && measure === reachedOf(budget)[0]}
              onFocus={({ target }) => target.scrollIntoView({ block: "nearest" })}
              validate={(typed) => flawOf(measure, typed)}
              value={textOf(measure)}
              onChange={(typed) => setEdits({ ...edits, [measure]: typed })}
            />
          ))}
        </>
      )}
    </FormDialog>
  );
}
