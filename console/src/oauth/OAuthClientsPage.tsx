import { useQuery } from "@tanstack/react-query";
import { Pencil, Plug, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { Page } from "../shell/Page.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { Copyable } from "../ui/Secret.tsx";
import { Section } from "../ui/Section.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { ClientDialog } from "./ClientDialog.tsx";
import { type OAuthClient, oauthClientsQuery, ofClient } from "./clients.ts";
import { redirectUri } from "./consent.ts";

export function OAuthClientsPage() {
  const { t } = useTranslation();
  const clients = useQuery(oauthClientsQuery(useWorkspace().id));
  const [editing, setEditing] = useState<{ client?: OAuthClient }>();
  const [deleting, setDeleting] = useState<OAuthClient>();
  return (
    <Page
      title={t("nav.oauthClients")}
      lead={t("oauthClients.lead")}
      action={
        <Button tone="primary" onPress={() => setEditing({})}>
          <Plus />
          {t("oauthClients.add")}
        </Button>
      }
    >
      <Table
        label={t("nav.oauthClients")}
        rows={clients}
        rowKey={(client) => client.id}
        columns={[
          { header: t("common.name"), cell: (client) => client.display_name },
          { header: t("oauthClients.server"), cell: (client) => new URL(client.token_endpoint).host },
          {
            header: t("oauthClients.clientId"),
            cell: (client) => <code className="text-xs wrap-anywhere">{client.client_id}</code>,
          },
          {
            header: t("oauthClients.method"),
            cell: (client) => t(`oauthClients.${client.token_endpoint_auth_method}`),
          },
        ]}
        actions={(client) => (
          <RowMenu name={client.display_name}>
            <MenuItem icon={Pencil} onAction={() => setEditing({ client })}>
              {t("oauthClients.edit")}
            </MenuItem>
            <MenuItem icon={Trash2} destructive onAction={() => setDeleting(client)}>
              {t("common.delete")}
            </MenuItem>
          </RowMenu>
        )}
        empty={<Blank icon={Plug} title={t("oauthClients.empty")} text={t("oauthClients.emptyHint")} />}
      />
      <div className="mt-10">
        <Section title={t("oauthClients.redirectUri")} lead={t("oauthClients.redirectUriHint")}>
          <Copyable label={t("oauthClients.redirectUri")} value={redirectUri()} />
        </Section>
      </div>
      {editing && <ClientDialog client={editing.client} onClose={() => setEditing(undefined)} />}
      {deleting && <DeleteDialog client={deleting} onClose={() => setDeleting(undefined)} />}
    </Page>
  );
}

function DeleteDialog({ client, onClose }: { client: OAuthClient; onClose: () => void }) {
  const { t } = useTranslation();
  const remove = useAction({
    run: () => unlessGone(api.DELETE("/v1/oauth-clients/{oauth_client_id}", { params: ofClient(client) })),
    refresh: [["oauth-clients"]],
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("oauthClients.deleteTitle")}
      text={t("oauthClients.deleteText", { name: client.display_name })}
      confirm={t("common.delete")}
      action={remove}
      refusals={{ 409: t("oauthClients.inUse") }}
      onClose={onClose}
    />
  );
}
