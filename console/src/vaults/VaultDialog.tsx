import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { NameField } from "./NameField.tsx";
import { ofVault, VAULTS, type Vault } from "./queries.ts";

/** Edits `vault`, or creates one and opens it. */
export function VaultDialog({ vault, onClose }: { vault?: Vault; onClose: () => void }) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const navigate = useNavigate();
  const [name, setName] = useState(vault?.display_name ?? "");
  const [externalId, setExternalId] = useState(vault?.external_id ?? "");
  const input = { display_name: name.trim(), external_id: externalId.trim() || null };
  const save = useAction<{ id: string }>({
    run: (_, once) =>
      vault
        ? body(api.PATCH("/v1/vaults/{vault_id}", { params: ofVault(vault.id), body: input }))
        : body(
            api.POST("/v1/vaults", {
              body: input,
              headers: { ...inWorkspace(workspace.id), ...once(input) },
            }),
          ),
    refresh: [VAULTS],
    onSuccess: ({ id }) =>
      vault ? onClose() : navigate({ to: "/vaults/$vaultId", params: { vaultId: id } }),
  });
  return (
    <FormDialog
      title={t(vault ? "vaults.edit" : "vaults.new")}
      confirm={t(vault ? "common.save" : "common.create")}
      action={save}
      refusals={{ 409: t("vaults.externalIdTaken") }}
      onClose={onClose}
    >
      <NameField value={name} onChange={setName} />
      <Field
        label={t("vaults.externalId")}
        hint={t("vaults.externalIdHint")}
        autoComplete="off"
        maxLength={255}
        value={externalId}
        onChange={setExternalId}
      />
    </FormDialog>
  );
}
