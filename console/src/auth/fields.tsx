import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { Field } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";

const SHORTEST_PASSWORD = 10;

interface Props {
  value: string;
  onChange: (value: string) => void;
}

export function OwnNameField(props: Props) {
  const { t } = useTranslation();
  return (
    <Field
      label={t("common.name")}
      hint={t("setup.nameHint")}
      name="name"
      autoComplete="name"
      autoFocus
      maxLength={200}
      {...props}
    />
  );
}

export function NewPasswordField(props: Props & { label: string; autoFocus?: boolean }) {
  const { t } = useTranslation();
  const rule = t("setup.passwordRule", { length: SHORTEST_PASSWORD });
  return (
    <Field
      hint={rule}
      invalid={rule}
      type="password"
      name="password"
      autoComplete="new-password"
      isRequired
      minLength={SHORTEST_PASSWORD}
      maxLength={1024}
      {...props}
    />
  );
}

/** Tells a password manager whose password the form sets. */
export function Username({ email }: { email: string }) {
  return <input hidden readOnly name="email" autoComplete="username" value={email} />;
}

/** Why a password was not taken. */
export function Refusal({ error, refusals }: { error: unknown; refusals: Record<number, string> }) {
  const { t } = useTranslation();
  const seconds = (hasStatus(error, 429) && error.retryAfter) || 60;
  return <ErrorNotice error={error} refusals={{ ...refusals, 429: t("auth.tooMany", { seconds }) }} />;
}
