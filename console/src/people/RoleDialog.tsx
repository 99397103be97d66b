import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import type { Member } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { FormDialog } from "../ui/FormDialog.tsx";
import { type Access, useHandover, useWorkspaceName } from "./Handover.tsx";
import { MEMBERSHIP, nameOf } from "./queries.ts";
import { RoleBadge, RoleSelect } from "./Role.tsx";

interface Props {
  /** Without one, it is their role in the organization. */
  workspaceId?: string;
  member: Member;
  onClose: () => void;
}

const mayOwnIn = (id: string, { workspaces }: Access) =>
  workspaces.some(({ workspace_id, role }) => workspace_id === id && role !== "operator");

export function RoleDialog({ workspaceId, member, onClose }: Props) {
  const { t } = useTranslation();
  const { user_id } = member;
  const [role, choose] = useState(member.role);
  const isDemotion = !workspaceId && member.role === "admin" && role === "member";
  const endsSome = isDemotion || role === "operator";
  const handover = useHandover(user_id, workspaceId, (id, access) =>
    isDemotion ? !mayOwnIn(id, access) : endsSome,
  );
  const take_over = handover.takeOver;
  const save = useAction({
    run: () =>
      workspaceId
        ? api.PUT("/v1/workspaces/{workspace_id}/members/{user_id}", {
            params: { path: { workspace_id: workspaceId, user_id } },
            body: { role, take_over },
          })
        : api.PUT("/v1/organization/members/{user_id}", {
            params: { path: { user_id } },
            body: { role: role === "admin" ? "admin" : "member", take_over },
          }),
    refresh: MEMBERSHIP,
    onSuccess: onClose,
  });
  return (
    <FormDialog
      title={t("role.of", { name: nameOf(member) })}
      confirm={t("common.save")}
      action={save}
      isDisabled={endsSome && !handover.isReady}
      refusals={{ 409: t("role.lastAdmin") }}
      onClose={onClose}
    >
      <RoleSelect level={workspaceId ? "workspace" : "organization"} value={role} onChange={choose} />
      {isDemotion && handover.access && <RolesLeft memberships={handover.access.workspaces} />}
      {endsSome && handover.list}
    </FormDialog>
  );
}

function RolesLeft({ memberships }: { memberships: Access["workspaces"] }) {
  const { t } = useTranslation();
  const workspaceName = useWorkspaceName();
  if (memberships.length === 0) return <p className="text-soft">{t("role.noneLeft")}</p>;
  return (
    <div className="flex flex-col gap-1.5">
      <p className="font-medium">{t("role.left")}</p>
      <ul aria-label={t("role.left")} className="divide-y rounded-xl border">
        {memberships.map(({ workspace_id, role, from_organization_role: isLowered }) => (
          <li key={workspace_id} className="flex items-center justify-between gap-3 px-3 py-2.5">
            <span className="min-w-0 wrap-anywhere">
              {workspaceName(workspace_id)}
              {role === "admin" && (
                <span className="block text-xs text-soft">
                  {t(isLowered ? "role.lowered" : "role.stays")}
                </span>
              )}
            </span>
            <RoleBadge value={isLowered ? "member" : role} />
          </li>
        ))}
      </ul>
    </div>
  );
}
