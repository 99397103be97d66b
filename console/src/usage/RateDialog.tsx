import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { Notice } from "../ui/Notice.tsx";
import { type Option, Select } from "../ui/Select.tsx";
import type { Kind } from "./lines.ts";
import { parseDollars } from "./money.ts";
import {
  applyAlike,
  BLANK,
  type Draft,
  draftOf,
  type Rate,
  SUBJECTS,
  TOKEN_PRICES,
  termsOf,
  UNITS,
} from "./terms.ts";

const ANY = "any";

interface Props {
  /** The rate whose prices are changed. Without it, one is added. */
  rate?: Rate;
  existing: Rate[];
  providers: Option<string>[];
  onClose: () => void;
}

export function RateDialog({ rate, existing, providers, onClose }: Props) {
  const { t } = useTranslation();
  const [draft, setDraft] = useState(rate ? draftOf(rate.terms) : BLANK);
  const change = (changes: Partial<Draft>) => setDraft({ ...draft, ...changes });
  const save = useAction({
    run: () => api.PUT("/v1/organization/rates", { body: termsOf(draft) }),
    refresh: [["rates"]],
    done: t("common.saved"),
    onSuccess: onClose,
  });
  const fixed = { isDisabled: rate !== undefined };
  const name = { ...fixed, value: draft.name, onChange: (name: string) => change({ name }), maxLength: 256 };
  const choice = (field: "name" | "provider", any: string, options: Option<string>[]) => ({
    ...fixed,
    options: [{ value: ANY, label: any }, ...options],
    value: draft[field] || ANY,
    onChange: (value: string) => change({ [field]: value === ANY ? "" : value }),
  });
  const price = (field: "price" | (typeof TOKEN_PRICES)[number]) => {
    const isRequired = !field.startsWith("cache");
    return (
      <Field
        key={field}
        label={t(`rates.${field}`)}
        inputMode="decimal"
        isRequired={isRequired}
        placeholder={isRequired ? undefined : t("rates.sameAsInput")}
        invalid={t("rates.invalidPrice")}
        // Checked while typing: a message that went away on blur would move Save from under the click.
        isInvalid={draft[field] ? parseDollars(draft[field]) === undefined : undefined}
        value={draft[field]}
        onChange={(text) => change({ [field]: text })}
      />
    );
  };

  return (
    <FormDialog
      title={t(rate ? "rates.editTitle" : "rates.add")}
      confirm={t("common.save")}
      action={save}
      onClose={onClose}
    >
      <Select
        {...fixed}
        label={t("usage.kind")}
        options={(Object.keys(UNITS) as Kind[]).map((value) => ({ value, label: t(`usageKind.${value}`) }))}
        value={draft.kind}
        onChange={(kind) => setDraft({ ...BLANK, kind })}
      />
      {draft.kind === "llm_tokens" && (
        <>
          <Field
            {...name}
            label={t("usage.model")}
            hint={t("rates.modelHint")}
            invalid={t("common.required")}
            isRequired
          />
          <Select label={t("rates.provider")} {...choice("provider", t("rates.everyProvider"), providers)} />
        </>
      )}
      {draft.kind === "sandbox_runtime" && (
        <Field {...name} label={t("rates.sandboxClass")} hint={t("rates.sandboxClassHint")} />
      )}
      {draft.kind === "storage" && (
        <Select
          label={t("rates.subject")}
          {...choice(
            "name",
            t("rates.everything"),
            SUBJECTS.map((value) => ({ value, label: t(`rates.${value}`) })),
          )}
        />
      )}
      <fieldset className="grid grid-cols-2 gap-4">
        <legend className="mb-2 text-soft">{t(`rates.${UNITS[draft.kind]}`)}</legend>
        {draft.kind === "llm_tokens" ? TOKEN_PRICES.map(price) : price("price")}
      </fieldset>
      {!rate && save.isIdle && existing.some(({ terms }) => applyAlike(draftOf(terms), draft)) && (
        <Notice tone="wait" title={t("rates.replaces")} />
      )}
    </FormDialog>
  );
}
