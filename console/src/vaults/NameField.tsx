import { useTranslation } from "react-i18next";
import { Field } from "../ui/Form.tsx";

export function NameField(props: { value: string; onChange: (value: string) => void }) {
  const { t } = useTranslation();
  return (
    <Field
      {...props}
      label={t("common.name")}
      invalid={t("common.required")}
      isRequired
      pattern=".*\S.*"
      autoFocus
      autoComplete="off"
      maxLength={200}
    />
  );
}
