import { useSuspenseQuery } from "@tanstack/react-query";
import { Link, Navigate, useParams } from "@tanstack/react-router";
import { ChevronLeft } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { visibleWorkspacesQuery } from "../api/queries.ts";
import type { Workspace } from "../api/types.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { BACK_LINK, Page } from "../shell/Page.tsx";
import { useIsOrganizationAdmin, useMe, useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { Copyable } from "../ui/Secret.tsx";
import { Section } from "../ui/Section.tsx";
import { useHandover } from "./Handover.tsx";
import { NameForm } from "./NameForm.tsx";
import { MEMBERSHIP, ofWorkspace } from "./queries.ts";
import { removeFromWorkspace, WorkspaceMembers } from "./WorkspaceMembers.tsx";

/** The workspace that the tab is in. */
export function WorkspacePage() {
  return <Settings workspace={useWorkspace()} />;
}

/** Any workspace, for an administrator of the organization, who need not be in it. */
export function OverseenWorkspacePage() {
  const { t } = useTranslation();
  const { workspaceId } = useParams({ from: "/member/settings/workspaces/$workspaceId" });
  const workspace = useSuspenseQuery(visibleWorkspacesQuery).data.find(({ id }) => id === workspaceId);
  if (!workspace) return <Navigate to="/settings/workspaces" replace />;
  const back = (
    <Link to="/settings/workspaces" className={BACK_LINK}>
      <ChevronLeft />
      {t("nav.workspaces")}
    </Link>
  );
  return <Settings workspace={workspace} back={back} />;
}

function Settings({ workspace, back }: { workspace: Workspace; back?: ReactNode }) {
  const { t } = useTranslation();
  const canManage = useIsOrganizationAdmin() || workspace.role === "admin";
  const [dialog, setDialog] = useState<"leave" | "delete">();
  const close = () => setDialog(undefined);
  const params = ofWorkspace(workspace.id);
  return (
    <Page
      title={workspace.name}
      lead={t(workspace.role ? "workspaces.memberLead" : "workspaces.outsiderLead")}
      back={back}
      action={
        workspace.role ? (
          <Button onPress={() => setDialog("leave")}>{t("workspaces.leave")}</Button>
        ) : (
          <JoinButton workspace={workspace} />
        )
      }
    >
      <WorkspaceMembers workspace={workspace} canManage={canManage} />
      {canManage && (
        <Section title={t("workspaces.rename")}>
          <NameForm
            name={workspace.name}
            rename={(name) => api.PATCH("/v1/workspaces/{workspace_id}", { params, body: { name } })}
            refresh={[["workspaces"]]}
          />
        </Section>
      )}
      <Section title={t("workspaces.id")} lead={t("workspaces.idHint")}>
        <div className="max-w-md">
          <Copyable label={t("workspaces.id")} value={workspace.id} />
        </div>
      </Section>
      {canManage && (
        <Section title={t("workspaces.deleteSection")} lead={t("workspaces.deleteText")}>
          <Button className="text-bad" onPress={() => setDialog("delete")}>
            {t("workspaces.delete")}
          </Button>
        </Section>
      )}
      {dialog === "leave" && <LeaveDialog workspace={workspace} onClose={close} />}
      {dialog === "delete" && <DeleteDialog workspace={workspace} onClose={close} />}
    </Page>
  );
}

function JoinButton({ workspace }: { workspace: Workspace }) {
  const { t } = useTranslation();
  const member = { user_id: useMe().user.id, role: "admin" as const };
  const join = useAction({
    run: () =>
      api.POST("/v1/workspaces/{workspace_id}/members", { params: ofWorkspace(workspace.id), body: member }),
    refresh: MEMBERSHIP,
    toastError: true,
  });
  return (
    <Button tone="primary" isPending={join.isPending} onPress={() => join.mutate()}>
      {t("workspaces.join")}
    </Button>
  );
}

interface DialogProps {
  workspace: Workspace;
  onClose: () => void;
}

function LeaveDialog({ workspace, onClose }: DialogProps) {
  const { t } = useTranslation();
  const { user } = useMe();
  const handover = useHandover(user.id, workspace.id);
  const leave = useAction({
    run: () => removeFromWorkspace(workspace.id, user.id),
    refresh: [["workspaces"], ["members"]],
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("workspaces.leaveTitle", { name: workspace.name })}
      text={t("workspaces.leaveText")}
      confirm={t("workspaces.confirmLeave")}
      action={leave}
      isDisabled={!handover.isReady}
      onClose={onClose}
    >
      {handover.list}
    </ConfirmDialog>
  );
}

function DeleteDialog({ workspace, onClose }: DialogProps) {
  const { t } = useTranslation();
  const { id, name } = workspace;
  const [typed, setTyped] = useState("");
  const remove = useAction({
    run: () => unlessGone(api.DELETE("/v1/workspaces/{workspace_id}", { params: ofWorkspace(id) })),
    refresh: [["workspaces"]],
  });
  const mismatch = t("workspaces.mismatch");
  return (
    <ConfirmDialog
      title={t("workspaces.deleteTitle", { name })}
      text={t("workspaces.deleteText")}
      confirm={t("common.delete")}
      action={remove}
      onClose={onClose}
    >
      <Field
        label={t("workspaces.typeName")}
        invalid={mismatch}
        autoComplete="off"
        autoFocus
        validate={(text) => (text.trim() === name.trim() ? null : mismatch)}
        value={typed}
        onChange={setTyped}
      />
    </ConfirmDialog>
  );
}
