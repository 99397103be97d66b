import type { ComponentProps } from "react";
import { useTranslation } from "react-i18next";
import { Field } from "../ui/Form.tsx";
import { HeaderFields, type HeaderRow } from "../vaults/SecretFields.tsx";

export const PAIR = "grid items-start gap-5 @md:grid-cols-2";

type Props = Omit<ComponentProps<typeof Field>, "label">;

export function BaseUrlField(props: Props) {
  const { t } = useTranslation();
  return (
    <Field
      label={t("providers.baseUrl")}
      invalid={t("providers.baseUrlInvalid")}
      placeholder="https://llm.example.com/v1"
      inputMode="url"
      pattern="\s*https?://[^\s#]+\s*"
      maxLength={2048}
      autoComplete="off"
      isRequired
      {...props}
    />
  );
}

export const headersOf = (rows: HeaderRow[]) =>
  Object.fromEntries(rows.map(({ name, value }) => [name.trim(), value.trim()]));

export function ExtraHeaders({
  isAnthropic,
  ...props
}: {
  isAnthropic: boolean;
  value: HeaderRow[];
  onChange: (rows: HeaderRow[]) => void;
}) {
  const { t } = useTranslation();
  return (
    <HeaderFields
      isOptional
      hint={t(isAnthropic ? "providers.workspaceHeaderHint" : "providers.headersHint")}
      {...props}
    />
  );
}

export function KeyField(props: Props) {
  const { t } = useTranslation();
  return (
    <Field
      label={t("providers.key")}
      hint={t(props.isRequired ? "providers.keyHint" : "providers.keyOptional")}
      invalid={t("providers.keyInvalid")}
      type="password"
      pattern="\s*[!-~][ -~]*\s*"
      autoComplete="new-password"
      {...props}
    />
  );
}
