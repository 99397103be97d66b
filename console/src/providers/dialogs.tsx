import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { Field } from "../ui/Form.tsx";
import { ConfirmDialog, FormDialog } from "../ui/FormDialog.tsx";
import { toast } from "../ui/Toast.tsx";
import { headerRows } from "../vaults/SecretFields.tsx";
import { CredentialFields } from "./CredentialFields.tsx";
import { accessOf, cloudOf, credentialsFrom } from "./credentials.ts";
import { BaseUrlField, ExtraHeaders, headersOf } from "./fields.tsx";
import { ProblemNotice } from "./ProblemNotice.tsx";
import { baseOf } from "./presets.ts";
import { type OwnProvider, ofProvider } from "./queries.ts";
import { useTestedSave } from "./useTestedSave.ts";

interface Props {
  provider: OwnProvider;
  onClose: () => void;
}

/** A trial needs every secret, and the stored ones cannot be read. Without them, the change is saved untested. */
function useChange({ provider, onClose }: Props, patch: Schemas["ProviderPatch"]) {
  const { t } = useTranslation();
  const { api_key, auth, headers } = patch;
  const base_url = patch.base_url ?? provider.base_url;
  const hasCredentials = Boolean(api_key || auth);
  const canTry =
    hasCredentials && (headers || !provider.header_names) && (patch.base_url || !base_url.includes("***"));
  const isUntested = !canTry && (hasCredentials || headers);
  return useTestedSave({
    trial: canTry
      ? { format: provider.format, cloud: provider.cloud, base_url, api_key, auth, headers }
      : undefined,
    save: () =>
      body(api.PATCH("/v1/model-providers/{provider_id}", { params: ofProvider(provider.id), body: patch })),
    onSaved: () => {
      toast(t(isUntested ? "providers.savedUntested" : "common.saved"));
      onClose();
    },
  });
}

const isAnthropic = (provider: OwnProvider) => provider.format === "anthropic" && !cloudOf(provider);

export function EditDialog(props: Props) {
  const { t } = useTranslation();
  const { provider, onClose } = props;
  const [name, setName] = useState(provider.display_name);
  const [description, setDescription] = useState(provider.description);
  const [url, setUrl] = useState(provider.base_url);
  const [credentials, setCredentials] = useState(credentialsFrom(provider.auth));
  const [headers, setHeaders] = useState(headerRows(provider.header_names ?? []));
  const cloud = cloudOf(provider);
  const isMoved = baseOf(url) !== baseOf(provider.base_url);
  const moved = isMoved && {
    base_url: baseOf(url),
    cloud: provider.cloud,
    headers: headersOf(headers),
    ...accessOf(credentials),
  };
  const change = useChange(props, { display_name: name.trim(), description, ...moved });
  return (
    <FormDialog title={t("providers.editTitle")} confirm={t("common.save")} action={change} onClose={onClose}>
      <Field
        label={t("common.name")}
        invalid={t("common.required")}
        isRequired
        pattern=".*\S.*"
        maxLength={200}
        value={name}
        onChange={setName}
      />
      <Field
        label={t("providers.description")}
        maxLength={1024}
        value={description}
        onChange={setDescription}
      />
      <BaseUrlField value={url} onChange={setUrl} />
      {isMoved && (
        <>
          <p className="-mt-2 text-xs text-soft">{t("providers.keyAgain")}</p>
          <CredentialFields
            cloud={cloud}
            isKeyRequired={Boolean(cloud)}
            value={credentials}
            onChange={setCredentials}
          />
          <ExtraHeaders isAnthropic={isAnthropic(provider)} value={headers} onChange={setHeaders} />
        </>
      )}
      <ProblemNotice problem={change.problem} isKeyless={change.isKeyless} onSaveAnyway={change.saveAnyway} />
    </FormDialog>
  );
}

export function KeyDialog(props: Props) {
  const { t } = useTranslation();
  const [credentials, setCredentials] = useState(credentialsFrom(props.provider.auth));
  const change = useChange(props, accessOf(credentials));
  return (
    <FormDialog
      title={t("providers.replaceKey")}
      confirm={t("common.save")}
      action={change}
      onClose={props.onClose}
    >
      <p className="-mt-2 leading-relaxed text-soft wrap-anywhere">
        {t("providers.replaceKeyText", { name: props.provider.display_name })}
      </p>
      <CredentialFields
        cloud={cloudOf(props.provider)}
        isKeyRequired
        autoFocus
        value={credentials}
        onChange={setCredentials}
      />
      <ProblemNotice problem={change.problem} onSaveAnyway={change.saveAnyway} />
    </FormDialog>
  );
}

export function HeadersDialog(props: Props) {
  const { t } = useTranslation();
  const { provider, onClose } = props;
  const [headers, setHeaders] = useState(headerRows(provider.header_names ?? []));
  const change = useChange(props, { headers: headersOf(headers) });
  return (
    <FormDialog title={t("providers.headers")} confirm={t("common.save")} action={change} onClose={onClose}>
      <p className="-mt-2 leading-relaxed text-soft wrap-anywhere">
        {t("providers.headersText", { name: provider.display_name })}
      </p>
      <ExtraHeaders isAnthropic={isAnthropic(provider)} value={headers} onChange={setHeaders} />
    </FormDialog>
  );
}

export function DeleteDialog({ provider, onClose }: Props) {
  const { t } = useTranslation();
  const remove = useAction({
    run: () =>
      unlessGone(api.DELETE("/v1/model-providers/{provider_id}", { params: ofProvider(provider.id) })),
    refresh: [["providers"]],
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("providers.deleteTitle")}
      text={t("providers.deleteText", { name: provider.display_name })}
      confirm={t("common.delete")}
      action={remove}
      onClose={onClose}
    />
  );
}
