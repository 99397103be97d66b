import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import type { Member } from "../api/types.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { useHandover } from "./Handover.tsx";
import { MEMBERSHIP, nameOf } from "./queries.ts";

/** Removes a member from the organization. */
export function RemovalDialog({ member, onClose }: { member: Member; onClose: () => void }) {
  const { t } = useTranslation();
  const name = nameOf(member);
  const handover = useHandover(member.user_id, undefined);
  const params = { path: { user_id: member.user_id }, query: { take_over: handover.takeOver } };
  const remove = useAction({
    run: () => unlessGone(api.DELETE("/v1/organization/members/{user_id}", { params })),
    refresh: MEMBERSHIP,
    done: t("members.removed", { name }),
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("members.removeTitle", { name })}
      text={t("members.removeText")}
      confirm={t("members.confirmRemove")}
      action={remove}
      isDisabled={!handover.isReady}
      refusals={{ 409: t("role.lastAdmin") }}
      onClose={onClose}
    >
      {handover.list}
    </ConfirmDialog>
  );
}
