import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import type { Member, Role, Workspace } from "../api/types.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { Button } from "../ui/Button.tsx";
import { ConfirmDialog, FormDialog } from "../ui/FormDialog.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Section } from "../ui/Section.tsx";
import { Select } from "../ui/Select.tsx";
import { useHandover } from "./Handover.tsx";
import { MemberTable } from "./MemberTable.tsx";
import {
  MEMBERSHIP,
  nameOf,
  ofWorkspace,
  organizationMembersQuery,
  workspaceMembersQuery,
} from "./queries.ts";
import { RoleSelect } from "./Role.tsx";

const MEMBER = "/v1/workspaces/{workspace_id}/members/{user_id}";

export const removeFromWorkspace = (workspace_id: string, user_id: string, take_over: string[] = []) =>
  unlessGone(api.DELETE(MEMBER, { params: { path: { workspace_id, user_id }, query: { take_over } } }));

export function WorkspaceMembers({ workspace, canManage }: { workspace: Workspace; canManage: boolean }) {
  const { t } = useTranslation();
  const members = useQuery(workspaceMembersQuery(workspace.id));
  const [adding, setAdding] = useState(false);
  const [removing, setRemoving] = useState<Member>();
  const add = (
    <Button onPress={() => setAdding(true)}>
      <Plus />
      {t("workspaces.add")}
    </Button>
  );
  return (
    <Section title={t("nav.members")} action={canManage && add}>
      <MemberTable
        workspaceId={workspace.id}
        members={members}
        canManage={canManage}
        onRemove={setRemoving}
      />
      {adding && <AddDialog workspace={workspace} onClose={() => setAdding(false)} />}
      {removing && (
        <RemoveDialog workspace={workspace} member={removing} onClose={() => setRemoving(undefined)} />
      )}
    </Section>
  );
}

interface DialogProps {
  workspace: Workspace;
  onClose: () => void;
}

function AddDialog({ workspace, onClose }: DialogProps) {
  const { t } = useTranslation();
  const everyone = useQuery(organizationMembersQuery);
  const inside = new Set(useQuery(workspaceMembersQuery(workspace.id)).data?.map(({ user_id }) => user_id));
  const others = everyone.data?.filter(({ user_id }) => !inside.has(user_id));
  const [userId, setUserId] = useState("");
  const [role, setRole] = useState<Role>("member");
  const add = useAction({
    run: () =>
      api.POST("/v1/workspaces/{workspace_id}/members", {
        params: ofWorkspace(workspace.id),
        body: { user_id: userId, role },
      }),
    refresh: MEMBERSHIP,
    onSuccess: onClose,
  });
  const option = (member: Member) => ({
    value: member.user_id,
    label: nameOf(member),
    hint: (member.display_name && member.primary_email) ?? undefined,
  });
  return (
    <FormDialog
      title={t("workspaces.add")}
      confirm={t("common.add")}
      action={add}
      refusals={{ 409: t("workspaces.alreadyIn") }}
      onClose={onClose}
    >
      <Select
        label={t("workspaces.person")}
        hint={t(others?.length === 0 ? "workspaces.nobodyToAdd" : "workspaces.addHint")}
        isRequired
        options={others?.map(option) ?? []}
        value={userId || null}
        onChange={setUserId}
      />
      <RoleSelect level="workspace" value={role} onChange={setRole} />
      <ErrorNotice error={everyone.error} />
    </FormDialog>
  );
}

function RemoveDialog({ workspace, member, onClose }: DialogProps & { member: Member }) {
  const { t } = useTranslation();
  const handover = useHandover(member.user_id, workspace.id);
  const remove = useAction({
    run: () => removeFromWorkspace(workspace.id, member.user_id, handover.takeOver),
    refresh: MEMBERSHIP,
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("workspaces.removeTitle", { name: nameOf(member), workspace: workspace.name })}
      text={t("workspaces.removeText")}
      confirm={t("members.confirmRemove")}
      action={remove}
      isDisabled={!handover.isReady}
      onClose={onClose}
    >
      {handover.list}
    </ConfirmDialog>
  );
}
