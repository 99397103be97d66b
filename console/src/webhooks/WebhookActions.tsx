import { Pause, Pencil, Play, Trash2, UserCheck } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { useMe } from "../shell/workspace.ts";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { MenuItem, MenuSeparator } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { WebhookDialog } from "./WebhookDialog.tsx";
import { nameOf, ofWebhook, takeOver, WEBHOOKS, type Webhook } from "./webhook.ts";

export function WebhookActions({ webhook, onDeleted }: { webhook: Webhook; onDeleted?: () => unknown }) {
  const { t } = useTranslation();
  const [dialog, setDialog] = useState<"edit" | "off" | "delete">();
  const close = () => setDialog(undefined);
  const on = useAction({
    run: () => turn(webhook, true),
    refresh: [WEBHOOKS],
    done: t("webhooks.turnedOn"),
    toastError: true,
  });
  const isMine = useMe().user.id === webhook.owner?.user_id && !webhook.api_key_id;
  const own = useAction({
    run: () => takeOver(webhook),
    refresh: [WEBHOOKS],
    done: t("handover.done"),
    toastError: true,
  });
  return (
    <>
      <RowMenu name={nameOf(webhook)}>
        <MenuItem icon={Pencil} onAction={() => setDialog("edit")}>
          {t("webhooks.edit")}
        </MenuItem>
        {webhook.enabled ? (
          <MenuItem icon={Pause} onAction={() => setDialog("off")}>
            {t("webhooks.turnOff")}
          </MenuItem>
        ) : (
          <MenuItem icon={Play} onAction={() => on.mutate()}>
            {t("webhooks.turnOn")}
          </MenuItem>
        )}
        {!isMine && (
          <MenuItem icon={UserCheck} onAction={() => own.mutate()}>
            {t("handover.takeOver")}
          </MenuItem>
        )}
        <MenuSeparator />
        <MenuItem icon={Trash2} destructive onAction={() => setDialog("delete")}>
          {t("webhooks.delete")}
        </MenuItem>
      </RowMenu>
      {dialog === "edit" && <WebhookDialog webhook={webhook} onClose={close} />}
      {dialog === "off" && <TurnOffDialog webhook={webhook} onClose={close} />}
      {dialog === "delete" && <DeleteDialog webhook={webhook} onDeleted={onDeleted} onClose={close} />}
    </>
  );
}

interface Props {
  webhook: Webhook;
  onClose: () => void;
}

const turn = (webhook: Webhook, enabled: boolean) =>
  api.PATCH("/v1/webhooks/{webhook_id}", { params: ofWebhook(webhook), body: { enabled } });

function TurnOffDialog({ webhook, onClose }: Props) {
  const { t } = useTranslation();
  const off = useAction({
    run: () => turn(webhook, false),
    refresh: [WEBHOOKS],
    done: t("webhooks.turnedOff"),
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("webhooks.turnOffTitle", { name: nameOf(webhook) })}
      text={t("webhooks.turnOffLoses")}
      confirm={t("webhooks.confirmTurnOff")}
      action={off}
      onClose={onClose}
    />
  );
}

function DeleteDialog({ webhook, onDeleted, onClose }: Props & { onDeleted?: () => unknown }) {
  const { t } = useTranslation();
  const remove = useAction({
    run: async () => {
      await unlessGone(api.DELETE("/v1/webhooks/{webhook_id}", { params: ofWebhook(webhook) }));
      // Before the refresh, at which the webhook's own page would find it missing.
      await onDeleted?.();
    },
    refresh: [WEBHOOKS],
    done: t("webhooks.deleted"),
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("webhooks.deleteTitle", { name: nameOf(webhook) })}
      text={t("webhooks.deleteLoses")}
      confirm={t("common.delete")}
      action={remove}
      onClose={onClose}
    />
  );
}
