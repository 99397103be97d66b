import { useMemo, useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { indent } from "../log/json.ts";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { explain } from "../ui/Notice.tsx";
import { Arguments, withHiddenEscaped } from "./Arguments.tsx";
import { flawIn } from "./edited.ts";

interface Props {
  tool: string;
  json: string;
  error: Error | null;
  isPending: boolean;
  onEdit: () => void;
  onAllow: (edited: string) => void;
  onClose: () => void;
}

export function EditArguments({ tool, json, error, isPending, onEdit, onAllow, onClose }: Props) {
  const { t } = useTranslation();
  const [text, setText] = useState(() => withHiddenEscaped(indent(json)));
  const [tried, setTried] = useState(false);
  const flaw = useMemo(() => flawIn(text), [text]);
  const flawText = flaw && t(`editFlaw.${flaw.kind}`, { replace: flaw });
  const refused = hasStatus(error, 400);
  const problem = refused ? explain(error, t).detail : tried ? flawText : undefined;
  const submit = () => {
    setTried(true);
    if (!flaw) onAllow(withHiddenEscaped(text));
  };
  return (
    <FormDialog
      wide
      title={t("approval.editTitle", { tool })}
      confirm={t("approval.confirmEdit")}
      action={{ mutate: submit, isPending, error: refused ? null : error }}
      onClose={onClose}
    >
      <Field
        label={t("approval.json")}
        hint={t("approval.jsonHint")}
        rows={6}
        className="whitespace-pre-line [&_textarea]:max-h-[40dvh] [&_textarea]:min-h-28 [&_textarea]:field-sizing-content [&_textarea]:font-mono"
        autoFocus
        autoComplete="off"
        autoCorrect="off"
        spellCheck="false"
        // What is on its way must stay what is shown.
        isReadOnly={isPending}
        validationBehavior="aria"
        isInvalid={Boolean(problem)}
        invalid={problem}
        value={text}
        onChange={(next) => {
          setText(next);
          setTried(false);
          onEdit();
        }}
      />
      <p role="alert" className="sr-only">
        {problem}
      </p>
      <section aria-label={t("approval.willRun")} className="flex flex-col gap-1.5">
        <h3 className="font-medium">{t("approval.willRun")}</h3>
        {flaw ? <p className="text-soft">{t("approval.noPreview")}</p> : <Arguments json={text.trim()} />}
      </section>
    </FormDialog>
  );
}
