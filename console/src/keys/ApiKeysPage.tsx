import { useQuery } from "@tanstack/react-query";
import { Ban, KeyRound, Plus, UserCheck } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, inWorkspace } from "../api/client.ts";
import { allPages, usePages } from "../api/paging.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { Owner } from "../people/Owner.tsx";
import { nameOf as personName } from "../people/queries.ts";
import { Page } from "../shell/Page.tsx";
import { useMe, useWorkspace } from "../shell/workspace.ts";
import { Badge } from "../ui/Badge.tsx";
import { Button } from "../ui/Button.tsx";
import { CheckboxGroup } from "../ui/Checkbox.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { takeOver as takeOverWebhook, WEBHOOKS, nameOf as webhookName } from "../webhooks/webhook.ts";
import { Expiry } from "./Expiry.tsx";
import { NewKeyDialog } from "./NewKeyDialog.tsx";
import { PERMISSIONS, type Permission } from "./permissions.ts";

type Key = Schemas["ApiKey"];

const nameOf = (key: Key) => key.label || key.prefix;

export function ApiKeysPage() {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const [creating, setCreating] = useState(false);
  const [revoking, setRevoking] = useState<Key>();
  const keys = usePages(["api-keys", workspace.id], (query) =>
    api.GET("/v1/api-keys", { params: { query }, headers: inWorkspace(workspace.id) }),
  );
  const myId = useMe().user.id;
  const takeOver = useAction({
    run: ({ id }: Key) =>
      api.POST("/v1/api-keys/{api_key_id}/take-over", { params: { path: { api_key_id: id } } }),
    refresh: [["api-keys"]],
    done: t("handover.done"),
    toastError: true,
  });
  const create = (
    <Button tone="primary" onPress={() => setCreating(true)}>
      <Plus />
      {t("keys.new")}
    </Button>
  );
  return (
    <Page title={t("nav.apiKeys")} lead={t("keys.lead")} action={create}>
      <Table
        label={t("nav.apiKeys")}
        rows={keys}
        rowKey={(key) => key.id}
        columns={[
          {
            header: t("keys.label"),
            cell: (key) => (
              <>
                {key.label}
                <span className="verbatim block text-xs font-normal whitespace-nowrap text-soft">
                  {`${key.prefix}…`}
                </span>
              </>
            ),
          },
          { header: t("keys.permissions"), cell: (key) => <Permissions held={key.permissions} /> },
          {
            header: t("handover.owner"),
            cell: ({ owner, created_by, revoked_at }) => (
              <>
                <Owner owner={owner} inUse={!revoked_at} />
                {owner?.user_id !== created_by.user_id && (
                  <span className="block text-xs text-soft">
                    {t("handover.madeBy", { name: personName(created_by) })}
                  </span>
                )}
              </>
            ),
          },
          {
            header: t("keys.lastUsed"),
            cell: (key) => (key.last_used_at ? <Time value={key.last_used_at} /> : t("keys.unused")),
          },
          {
            header: t("keys.expires"),
            cell: (key) =>
              key.revoked_at ? <Badge tone="bad">{t("keys.revoked")}</Badge> : <Expiry at={key.expires_at} />,
          },
        ]}
        actions={(key) =>
          !key.revoked_at && (
            <RowMenu name={nameOf(key)}>
              {key.owner?.user_id !== myId && (
                <MenuItem icon={UserCheck} onAction={() => takeOver.mutate(key)}>
                  {t("handover.takeOver")}
                </MenuItem>
              )}
              <MenuItem icon={Ban} destructive onAction={() => setRevoking(key)}>
                {t("keys.revoke")}
              </MenuItem>
            </RowMenu>
          )
        }
        empty={<Blank icon={KeyRound} title={t("keys.none")} text={t("keys.noneHint")} />}
      />
      {creating && <NewKeyDialog onClose={() => setCreating(false)} />}
      {revoking && <RevokeDialog apiKey={revoking} onClose={() => setRevoking(undefined)} />}
    </Page>
  );
}

function Permissions({ held }: { held: Permission[] }) {
  const { t } = useTranslation();
  if (held.length === PERMISSIONS.length) return t("keys.all");
  return (
    <details className="@max-xl:text-right">
      <summary className="cursor-pointer whitespace-nowrap">
        {t("keys.some", { held: held.length, total: PERMISSIONS.length })}
      </summary>
      <p className="verbatim mt-1 text-xs text-soft">{held.join("\n")}</p>
    </details>
  );
}

function RevokeDialog({ apiKey, onClose }: { apiKey: Key; onClose: () => void }) {
  const { t } = useTranslation();
  const { id } = useWorkspace();
  const webhooks = useQuery({
    queryKey: [...WEBHOOKS, id, "all"],
    queryFn: () =>
      allPages((query) => api.GET("/v1/webhooks", { params: { query }, headers: inWorkspace(id) })),
    gcTime: 0,
  });
  const made = webhooks.data?.filter(({ api_key_id, enabled }) => enabled && api_key_id === apiKey.id) ?? [];
  const [kept, setKept] = useState<string[]>([]);
  const revoke = useAction({
    run: async () => {
      await Promise.all(made.filter((webhook) => kept.includes(webhook.id)).map(takeOverWebhook));
      await api.DELETE("/v1/api-keys/{api_key_id}", { params: { path: { api_key_id: apiKey.id } } });
    },
    refresh: [["api-keys"]],
    done: t("keys.revokeDone"),
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("keys.revokeTitle", { name: nameOf(apiKey) })}
      text={t("keys.revokeLoses")}
      confirm={t("keys.confirmRevoke")}
      action={revoke}
      isDisabled={webhooks.isPending}
      onClose={onClose}
    >
      {made.length > 0 && (
        <CheckboxGroup
          label={t("handover.ofKey")}
          options={made.map((webhook) => ({
            value: webhook.id,
            label: webhookName(webhook),
            hint: webhook.url,
          }))}
          value={kept}
          onChange={setKept}
        />
      )}
      <ErrorNotice error={webhooks.error} />
    </ConfirmDialog>
  );
}
