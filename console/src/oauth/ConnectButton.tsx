import { useQuery } from "@tanstack/react-query";
import { Plug } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Select } from "../ui/Select.tsx";
import { oauthClientsQuery } from "./clients.ts";
import { leaveForConsent, redirectUri } from "./consent.ts";

const AUTOMATIC = "automatic";

export function ConnectButton({ vaultId }: { vaultId: string }) {
  const { t } = useTranslation();
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button onPress={() => setOpen(true)}>
        <Plug />
        {t("oauth.connect")}
      </Button>
      {open && <ConnectDialog vaultId={vaultId} onClose={() => setOpen(false)} />}
    </>
  );
}

function ConnectDialog({ vaultId, onClose }: { vaultId: string; onClose: () => void }) {
  const { t } = useTranslation();
  const clients = useQuery(oauthClientsQuery(useWorkspace().id));
  const [name, setName] = useState("");
  const [client, setClient] = useState(AUTOMATIC);
  const [chosenProtocol, setProtocol] = useState<"mcp" | "http">("mcp");
  const [target, setTarget] = useState("");
  const [origins, setOrigins] = useState("");
  const protocol = client === AUTOMATIC ? "mcp" : chosenProtocol;

  const start = () => {
    const shared = { display_name: name, redirect_uri: redirectUri() };
    return body(
      api.POST("/v1/vaults/{vault_id}/credentials/oauth", {
        params: { path: { vault_id: vaultId } },
        body:
          protocol === "mcp"
            ? { ...shared, protocol, target, oauth_client_id: client === AUTOMATIC ? null : client }
            : { ...shared, protocol, origins: origins.match(/\S+/g) ?? [], oauth_client_id: client },
      }),
    );
  };
  const connect = useAction({ run: () => leaveForConsent(start, vaultId, name) });

  return (
    <FormDialog
      title={t("oauth.connect")}
      confirm={t("oauth.continue")}
      action={connect}
      refusals={{ 409: t("oauth.taken") }}
      onClose={onClose}
    >
      <p className="-mt-2 leading-relaxed text-soft">{t("oauth.connectLead")}</p>
      <Field
        label={t("common.name")}
        invalid={t("common.required")}
        value={name}
        onChange={setName}
        maxLength={200}
        isRequired
        autoFocus
      />
      <Select
        label={t("oauth.client")}
        value={client}
        onChange={setClient}
        options={[
          { value: AUTOMATIC, label: t("oauth.automatic"), hint: t("oauth.automaticHint") },
          ...(clients.data ?? []).map((each) => ({
            value: each.id,
            label: each.display_name || each.client_id,
          })),
        ]}
      />
      <ErrorNotice error={clients.error} />
      {client !== AUTOMATIC && (
        <Select
          label={t("oauth.usedFor")}
          value={protocol}
          onChange={setProtocol}
          options={[
            { value: "mcp", label: t("oauth.forMcp") },
            { value: "http", label: t("oauth.forHttp") },
          ]}
        />
      )}
      {protocol === "mcp" ? (
        <Field
          label={t("oauth.target")}
          hint={t("oauth.targetHint")}
          invalid={t("oauth.notUrl")}
          placeholder="https://mcp.example.com/mcp"
          type="url"
          value={target}
          onChange={setTarget}
          isRequired
        />
      ) : (
        <Field
          label={t("oauth.origins")}
          hint={t("oauth.originsHint")}
          invalid={t("common.required")}
          placeholder="https://api.example.com"
          rows={2}
          value={origins}
          onChange={setOrigins}
          isRequired
        />
      )}
    </FormDialog>
  );
}
