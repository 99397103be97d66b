import { useSuspenseQuery } from "@tanstack/react-query";
import { use, useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { visibleWorkspacesQuery } from "../api/queries.ts";
import type { Role, Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { WorkspaceContext } from "../shell/workspace.ts";
import { CheckboxGroup } from "../ui/Checkbox.tsx";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { SecretDialog } from "../ui/Secret.tsx";
import { RoleSelect } from "./Role.tsx";

type Issued = Schemas["IssuedInvitation"];

export function InviteDialog({ onClose }: { onClose: () => void }) {
  const { t } = useTranslation();
  const { workspace } = use(WorkspaceContext);
  const workspaces = useSuspenseQuery(visibleWorkspacesQuery).data;
  const [email, setEmail] = useState("");
  const [role, setRole] = useState<Role>("member");
  const [chosen, setChosen] = useState(workspace ? [workspace.id] : []);
  const invite = useAction<Issued>({
    run: (_, once) => {
      const invitation = {
        email,
        role: role === "operator" ? "member" : role,
        workspaces: chosen.map((workspace_id) => ({ workspace_id, role })),
      };
      return body(api.POST("/v1/organization/invitations", { body: invitation, headers: once(invitation) }));
    },
    refresh: [["invitations"]],
  });
  if (invite.data) return <LinkDialog invitation={invite.data} onClose={onClose} />;
  return (
    <FormDialog
      title={t("invitations.inviteTitle")}
      confirm={t("invitations.create")}
      action={invite}
      refusals={{ 409: t("invitations.taken") }}
      onClose={onClose}
    >
      <Field
        label={t("auth.email")}
        invalid={t("auth.emailInvalid")}
        type="email"
        autoComplete="off"
        autoFocus
        isRequired
        maxLength={320}
        value={email}
        onChange={setEmail}
      />
      <RoleSelect level="invitation" value={role} onChange={setRole} />
      {workspaces.length > 0 && (
        <CheckboxGroup
          label={t("invitations.workspaces")}
          options={workspaces.map(({ id, name }) => ({ value: id, label: name }))}
          isRequired={role === "operator"}
          value={chosen}
          onChange={setChosen}
        />
      )}
    </FormDialog>
  );
}

export function LinkDialog({ invitation, onClose }: { invitation: Issued; onClose: () => void }) {
  const { t, i18n } = useTranslation();
  const until = new Date(invitation.expires_at).toLocaleString(i18n.language, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return (
    <SecretDialog
      title={t("invitations.send")}
      text={t("invitations.sendText", { email: invitation.email, until })}
      label={t("invitations.link")}
      secret={invitation.link}
      onClose={onClose}
    />
  );
}
