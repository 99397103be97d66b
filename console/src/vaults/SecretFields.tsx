import { Plus, X } from "lucide-react";
import type { ComponentProps } from "react";
import { useTranslation } from "react-i18next";
import { Button, IconButton } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";

const MAX_HEADERS = 16;

export interface HeaderRow {
  key: number;
  name: string;
  value: string;
}

export const headerRows = (names: string[]): HeaderRow[] =>
  names.map((name, key) => ({ key, name, value: "" }));

export const headerPayload = (rows: HeaderRow[]) => ({
  auth_scheme: "header" as const,
  headers: rows.map(({ name, value }) => ({ name: name.trim(), value: value.trim() })),
});

/** People often paste a token together with the word that goes before it in the header. */
export const bearerPayload = (token: string) => ({
  auth_scheme: "static_bearer" as const,
  token: token.trim().replace(/^bearer +/i, ""),
});

interface Props<Value> {
  value: Value;
  onChange: (value: Value) => void;
}

export function AsciiField({
  secret,
  ...props
}: Props<string> & ComponentProps<typeof Field> & { secret?: boolean }) {
  const { t } = useTranslation();
  return (
    <Field
      type={secret ? "password" : "text"}
      // With "off", a browser would still fill in the password for Roost itself.
      autoComplete={secret ? "new-password" : "off"}
      isRequired
      pattern="\s*[!-~][ -~]*\s*"
      invalid={t(props.value.trim() ? "credentials.notAscii" : "common.required")}
      {...props}
    />
  );
}

export function TokenField(props: Props<string>) {
  const { t } = useTranslation();
  return <AsciiField {...props} secret label={t("credentials.token")} hint={t("credentials.secretHint")} />;
}

interface HeaderProps extends Props<HeaderRow[]> {
  /** There may be none. */
  isOptional?: boolean;
  hint?: string;
}

export function HeaderFields({ value: rows, onChange, isOptional, hint }: HeaderProps) {
  const { t } = useTranslation();
  const change = (row: HeaderRow) => onChange(rows.map((each) => (each.key === row.key ? row : each)));
  const isRepeated = (row: HeaderRow) =>
    rows.some(
      ({ key, name }) => key < row.key && name.trim().toLowerCase() === row.name.trim().toLowerCase(),
    );
  const add = () => onChange([...rows, { key: (rows.at(-1)?.key ?? 0) + 1, name: "", value: "" }]);
  return (
    <div className="flex flex-col gap-3">
      {rows.map((row) => (
        <div key={row.key} className="flex items-start gap-2">
          <AsciiField
            label={t("credentials.headerName")}
            className="flex-1"
            {...(row.name.trim() &&
              isRepeated(row) && {
                invalid: t("credentials.headerTwice"),
                validate: () => t("credentials.headerTwice"),
              })}
            value={row.name}
            onChange={(name) => change({ ...row, name })}
          />
          <AsciiField
            secret
            label={t("credentials.headerValue")}
            className="flex-1"
            value={row.value}
            onChange={(value) => change({ ...row, value })}
          />
          {(isOptional || rows.length > 1) && (
            <IconButton
              icon={X}
              label={t("credentials.removeHeader")}
              className="mt-7"
              onPress={() => onChange(rows.filter((each) => each !== row))}
            />
          )}
        </div>
      ))}
      {rows.length > 0 && <p className="-mt-1.5 text-xs text-soft">{t("credentials.secretHint")}</p>}
      <div className="flex items-center gap-3">
        <Button isDisabled={rows.length >= MAX_HEADERS} onPress={add}>
          <Plus />
          {t("credentials.addHeader")}
        </Button>
        {hint && <p className="text-xs text-soft">{hint}</p>}
      </div>
    </div>
  );
}
