import { FileKey } from "lucide-react";
import { FileTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { Button } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { Select } from "../ui/Select.tsx";
import { AsciiField } from "../vaults/SecretFields.tsx";
import { type Credentials, METHODS, serviceAccountIn } from "./credentials.ts";
import { KeyField, PAIR } from "./fields.tsx";
import type { Cloud } from "./presets.ts";

const MAX_KEY_FILE_BYTES = 16 * 1024;

interface Props {
  cloud: Cloud | undefined;
  isKeyRequired: boolean;
  keyHint?: string;
  autoFocus?: boolean;
  value: Credentials;
  onChange: (value: Credentials) => void;
}

/** A cloud has several ways to authenticate. Any other provider has only its key. */
export function CredentialFields({ cloud, isKeyRequired, keyHint, autoFocus, value, onChange }: Props) {
  const { t } = useTranslation();
  const bound = (field: Exclude<keyof Credentials, "type">) => ({
    label: t(`providerAuth.${field}`),
    value: value[field] ?? "",
    onChange: (text: string) => onChange({ ...value, [field]: text }),
  });
  const secret = { secret: true, hint: t("providers.keyHint") };
  const { type } = value;
  return (
    <>
      {(cloud || type !== "api_key") && (
        <Select
          label={t("providerAuth.method")}
          hint={type === "server_identity" ? t("providerAuth.serverIdentityHint") : undefined}
          options={[...new Set([...(cloud ? METHODS[cloud] : (["api_key"] as const)), type])].map((each) => ({
            value: each,
            label: t(`providerMethod.${each}`),
          }))}
          value={type}
          onChange={(chosen) => onChange({ ...value, type: chosen })}
        />
      )}
      {type === "api_key" && (
        <KeyField
          autoFocus={autoFocus && !cloud}
          isRequired={isKeyRequired}
          {...(keyHint && { hint: keyHint })}
          {...bound("api_key")}
        />
      )}
      {type === "aws_access_key" && (
        <>
          <div className={PAIR}>
            <AsciiField {...bound("access_key_id")} />
            <AsciiField {...secret} {...bound("secret_access_key")} />
          </div>
          <AsciiField
            secret
            isRequired={false}
            hint={t("providerAuth.sessionTokenHint")}
            {...bound("session_token")}
          />
        </>
      )}
      {typeof value.region === "string" && type !== "api_key" && (
        <AsciiField isRequired={false} {...bound("region")} />
      )}
      {type === "azure_client_secret" && (
        <>
          <div className={PAIR}>
            <AsciiField {...bound("tenant_id")} />
            <AsciiField {...bound("client_id")} />
          </div>
          <AsciiField {...secret} {...bound("client_secret")} />
        </>
      )}
      {type === "google_service_account" && <KeyFileField {...bound("service_account")} />}
    </>
  );
}

function KeyFileField(props: { label: string; value: string; onChange: (text: string) => void }) {
  const { t } = useTranslation();
  const read = async (file: File | undefined) =>
    file && props.onChange(await file.slice(0, MAX_KEY_FILE_BYTES).text());
  return (
    <div className="flex flex-col gap-2">
      <Field
        {...props}
        rows={3}
        hint={t("providerAuth.keyFileHint")}
        invalid={t("providerAuth.keyFileInvalid")}
        className="[&_textarea]:font-mono"
        isRequired
        autoComplete="off"
        spellCheck="false"
        validate={(text) => (serviceAccountIn(text) ? null : t("providerAuth.keyFileInvalid"))}
      />
      <FileTrigger acceptedFileTypes={[".json"]} onSelect={(files) => read(files?.[0])}>
        <Button className="self-start">
          <FileKey />
          {t("providerAuth.chooseKeyFile")}
        </Button>
      </FileTrigger>
    </div>
  );
}
