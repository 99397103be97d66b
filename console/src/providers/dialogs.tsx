import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { Field } from "../ui/Form.tsx";
import { ConfirmDialog, FormDialog } from "../ui/FormDialog.tsx";
import { toast } from "../ui/Toast.tsx";
import { BaseUrlField, KeyField } from "./fields.tsx";
import { ProblemNotice } from "./ProblemNotice.tsx";
import { baseOf, NO_KEY } from "./presets.ts";
import { type OwnProvider, ofProvider } from "./queries.ts";
import { useTestedSave } from "./useTestedSave.ts";

interface Props {
  provider: OwnProvider;
  onClose: () => void;
}

interface Patch {
  display_name?: string;
  description?: string;
  base_url?: string;
  api_key?: string;
}

function useChange({ provider, onClose }: Props, patch: Patch) {
  const { t } = useTranslation();
  const { api_key, base_url = provider.base_url } = patch;
  return useTestedSave({
    trial: api_key === undefined ? undefined : { format: provider.format, base_url, api_key },
    save: () =>
      body(api.PATCH("/v1/model-providers/{provider_id}", { params: ofProvider(provider.id), body: patch })),
    onSaved: () => {
      toast(t("common.saved"));
      onClose();
    },
  });
}

export function EditDialog(props: Props) {
  const { t } = useTranslation();
  const { provider, onClose } = props;
  const [name, setName] = useState(provider.display_name);
  const [description, setDescription] = useState(provider.description);
  const [url, setUrl] = useState(provider.base_url);
  const [key, setKey] = useState("");
  const isMoved = baseOf(url) !== baseOf(provider.base_url);
  const moved = isMoved && { base_url: baseOf(url), api_key: key.trim() || NO_KEY };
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
      {isMoved && <KeyField hint={t("providers.keyAgain")} value={key} onChange={setKey} />}
      <ProblemNotice problem={change.problem} isKeyless={change.isKeyless} onSaveAnyway={change.saveAnyway} />
    </FormDialog>
  );
}

export function KeyDialog(props: Props) {
  const { t } = useTranslation();
  const [key, setKey] = useState("");
  const change = useChange(props, { api_key: key.trim() });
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
      <KeyField isRequired autoFocus value={key} onChange={setKey} />
      <ProblemNotice problem={change.problem} onSaveAnyway={change.saveAnyway} />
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
