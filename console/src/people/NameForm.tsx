import type { QueryKey } from "@tanstack/react-query";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { useAction } from "../api/useAction.ts";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";

interface FieldProps {
  hint?: string;
  optional?: boolean;
  autoFocus?: boolean;
  value: string;
  onChange: (name: string) => void;
}

export function NameField({ optional, ...props }: FieldProps) {
  const { t } = useTranslation();
  const missing = t("common.required");
  return (
    <Field
      label={t("common.name")}
      invalid={missing}
      autoComplete="off"
      maxLength={200}
      validate={(name) => (optional || name.trim() ? null : missing)}
      {...props}
    />
  );
}

interface Props extends Pick<FieldProps, "hint" | "optional"> {
  name: string;
  rename: (name: string) => Promise<unknown>;
  refresh: QueryKey[];
}

export function NameForm({ name, rename, refresh, ...field }: Props) {
  const { t } = useTranslation();
  const [typed, setTyped] = useState<string>();
  const value = typed ?? name;
  const save = useAction({
    run: () => rename(value.trim()),
    refresh,
    done: t("common.saved"),
    onSuccess: () => setTyped(undefined),
  });
  return (
    <div className="max-w-md">
      <Form onSubmit={save.mutate}>
        <NameField {...field} value={value} onChange={setTyped} />
        <ErrorNotice error={save.error} />
        <Button type="submit" isPending={save.isPending} className="self-start">
          {t("common.save")}
        </Button>
      </Form>
    </div>
  );
}
