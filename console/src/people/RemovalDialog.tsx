import { useSuspenseQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { visibleWorkspacesQuery } from "../api/queries.ts";
import type { Member, Schemas } from "../api/types.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { Badge } from "../ui/Badge.tsx";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { MEMBERSHIP, nameOf } from "./queries.ts";

/** Removes a member from the organization, then offers to revoke the API keys that they leave behind. */
export function RemovalDialog({ member, onClose }: { member: Member; onClose: () => void }) {
  const { t } = useTranslation();
  const name = nameOf(member);
  const params = { path: { user_id: member.user_id } };
  const remove = useAction({
    run: () => unlessGone(body(api.DELETE("/v1/organization/members/{user_id}", { params }))),
    refresh: MEMBERSHIP,
    done: t("members.removed", { name }),
    onSuccess: (removed) => removed?.orphaned_api_keys.length || onClose(),
  });
  if (!remove.data) {
    return (
      <ConfirmDialog
        title={t("members.removeTitle", { name })}
        text={t("members.removeText")}
        confirm={t("members.confirmRemove")}
        action={remove}
        refusals={{ 409: t("role.lastAdmin") }}
        onClose={onClose}
      />
    );
  }
  return (
    <Dialog title={t("members.keysLeft", { name })}>
      <p className="-mt-2 leading-relaxed text-soft">{t("members.keysLeftText")}</p>
      <ul className="divide-y rounded-xl border">
        {remove.data.orphaned_api_keys.map((key) => (
          <OrphanedKey key={key.id} apiKey={key} />
        ))}
      </ul>
      <Button tone="primary" className="self-end" onPress={onClose}>
        {t("common.done")}
      </Button>
    </Dialog>
  );
}

function OrphanedKey({ apiKey }: { apiKey: Schemas["OrphanedKey"] }) {
  const { t } = useTranslation();
  const workspace = useSuspenseQuery(visibleWorkspacesQuery).data.find(
    ({ id }) => id === apiKey.workspace_id,
  );
  const revoke = useAction({
    run: () => api.DELETE("/v1/api-keys/{api_key_id}", { params: { path: { api_key_id: apiKey.id } } }),
    toastError: true,
  });
  return (
    <li className="flex items-center justify-between gap-3 px-3 py-2.5">
      <div className="min-w-0 wrap-anywhere">
        <p className="font-medium">{apiKey.label}</p>
        <p className="flex flex-wrap gap-x-2 text-xs text-soft">
          <code>{apiKey.prefix}</code>
          {workspace?.name}
        </p>
      </div>
      {revoke.isSuccess ? (
        <Badge>{t("members.keyRevoked")}</Badge>
      ) : (
        <Button isPending={revoke.isPending} onPress={() => revoke.mutate()}>
          {t("members.revokeKey")}
        </Button>
      )}
    </li>
  );
}
