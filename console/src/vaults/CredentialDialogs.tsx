import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { Field } from "../ui/Form.tsx";
import { ConfirmDialog, FormDialog } from "../ui/FormDialog.tsx";
import { Select } from "../ui/Select.tsx";
import { NameField } from "./NameField.tsx";
import { type Credential, ofCredential, ofVault, VAULTS } from "./queries.ts";
import { bearerPayload, HeaderFields, headerPayload, headerRows, TokenField } from "./SecretFields.tsx";

const ONE = "/v1/vaults/{vault_id}/credentials/{credential_id}";

export function AddCredentialDialog({ vaultId, onClose }: { vaultId: string; onClose: () => void }) {
  const { t } = useTranslation();
  const [name, setName] = useState("");
  const [kind, setKind] = useState<"token" | "mcpHeaders" | "httpHeaders">("token");
  const protocol: Credential["protocol"] = kind === "httpHeaders" ? "http" : "mcp";
  const [target, setTarget] = useState("");
  const [token, setToken] = useState("");
  const [origins, setOrigins] = useState("");
  const [headers, setHeaders] = useState(headerRows([""]));
  const input = {
    display_name: name.trim(),
    ...(protocol === "mcp"
      ? {
          protocol,
          target: target.trim(),
          payload: kind === "token" ? bearerPayload(token) : headerPayload(headers),
        }
      : { protocol, origins: origins.match(/[^\s,]+/g) ?? [], payload: headerPayload(headers) }),
  };
  const add = useAction<unknown>({
    run: (_, once) =>
      api.POST("/v1/vaults/{vault_id}/credentials", {
        params: ofVault(vaultId),
        body: input,
        headers: once(input),
      }),
    refresh: [VAULTS],
    onSuccess: onClose,
  });
  return (
    <FormDialog
      title={t("credentials.add")}
      confirm={t("common.add")}
      action={add}
      refusals={{ 409: t("credentials.taken") }}
      onClose={onClose}
    >
      <NameField value={name} onChange={setName} />
      <Select
        label={t("credentials.kind")}
        options={[
          { value: "token", label: t("credentials.static_bearer"), hint: t("credentials.forMcp") },
          { value: "mcpHeaders", label: t("credentials.mcpHeaders"), hint: t("credentials.forMcpHeaders") },
          { value: "httpHeaders", label: t("credentials.httpHeaders"), hint: t("credentials.forHttp") },
        ]}
        value={kind}
        onChange={setKind}
      />
      {protocol === "mcp" ? (
        <Field
          type="url"
          label={t("credentials.target")}
          hint={t("credentials.targetHint")}
          invalid={t("credentials.notUrl")}
          placeholder="https://crm.example.com/mcp"
          isRequired
          autoComplete="off"
          maxLength={2048}
          value={target}
          onChange={setTarget}
        />
      ) : (
        <Field
          rows={2}
          label={t("credentials.origins")}
          hint={t("credentials.originsHint")}
          invalid={t("common.required")}
          placeholder="https://api.example.com"
          isRequired
          value={origins}
          onChange={setOrigins}
        />
      )}
      {kind === "token" ? (
        <TokenField value={token} onChange={setToken} />
      ) : (
        <HeaderFields value={headers} onChange={setHeaders} />
      )}
    </FormDialog>
  );
}

interface Props {
  credential: Credential;
  onClose: () => void;
}

function useChange({ credential, onClose }: Props, patch: Schemas["CredentialPatch"], done?: string) {
  return useAction({
    run: () => api.PATCH(ONE, { params: ofCredential(credential), body: patch }),
    refresh: [VAULTS],
    done,
    onSuccess: onClose,
  });
}

export function ReplaceDialog(props: Props) {
  const { t } = useTranslation();
  const { credential, onClose } = props;
  const hasHeaders = credential.auth_scheme === "header";
  const [token, setToken] = useState("");
  const [headers, setHeaders] = useState(headerRows(credential.headers?.map(({ name }) => name) ?? []));
  const payload = hasHeaders ? headerPayload(headers) : bearerPayload(token);
  const replace = useChange(props, { payload }, t("credentials.replaced"));
  return (
    <FormDialog
      title={t("credentials.replace")}
      confirm={t("credentials.replaceConfirm")}
      action={replace}
      onClose={onClose}
    >
      <p className="-mt-2 leading-relaxed text-soft wrap-anywhere">
        {t("credentials.replaceText", { name: credential.display_name })}
      </p>
      {hasHeaders ? (
        <HeaderFields value={headers} onChange={setHeaders} />
      ) : (
        <TokenField value={token} onChange={setToken} />
      )}
    </FormDialog>
  );
}

export function RenameDialog(props: Props) {
  const { t } = useTranslation();
  const [name, setName] = useState(props.credential.display_name);
  const rename = useChange(props, { display_name: name.trim() });
  return (
    <FormDialog
      title={t("credentials.rename")}
      confirm={t("common.save")}
      action={rename}
      onClose={props.onClose}
    >
      <NameField value={name} onChange={setName} />
    </FormDialog>
  );
}

export function DeleteDialog({ credential, onClose }: Props) {
  const { t } = useTranslation();
  const remove = useAction({
    run: () => unlessGone(api.DELETE(ONE, { params: ofCredential(credential) })),
    refresh: [VAULTS],
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("credentials.deleteTitle")}
      text={t("credentials.deleteText", { name: credential.display_name })}
      confirm={t("common.delete")}
      action={remove}
      onClose={onClose}
    />
  );
}
