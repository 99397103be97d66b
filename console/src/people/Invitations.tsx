import { RefreshCw, X } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { usePages } from "../api/paging.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { Badge } from "../ui/Badge.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { Section } from "../ui/Section.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { LinkDialog } from "./InviteDialog.tsx";
import { RoleBadge } from "./Role.tsx";

type Invitation = Schemas["Invitation"];

interface DialogProps {
  invitation: Invitation;
  onClose: () => void;
}

const ofInvitation = ({ id }: Invitation) => ({ path: { invitation_id: id } });

/** As it was chosen in the dialog. */
const roleOf = ({ role, workspaces }: Invitation) =>
  role === "member" && workspaces.length > 0 && workspaces.every((each) => each.role === "operator")
    ? "operator"
    : role;

/** The invitations that nobody has accepted yet, if there are any. */
export function Invitations() {
  const { t } = useTranslation();
  const invitations = usePages(["invitations"], (page) =>
    api.GET("/v1/organization/invitations", { params: { query: { pending: true, ...page } } }),
  );
  const [renewing, setRenewing] = useState<Invitation>();
  const [revoking, setRevoking] = useState<Invitation>();
  return (
    <>
      {(invitations.error || Boolean(invitations.data?.length)) && (
        <Section title={t("invitations.pending")}>
          <Table
            label={t("invitations.pending")}
            rows={invitations}
            rowKey={({ id }) => id}
            columns={[
              { header: t("auth.email"), cell: ({ email }) => email },
              { header: t("role.title"), cell: (invitation) => <RoleBadge value={roleOf(invitation)} /> },
              { header: t("invitations.expires"), cell: ({ expires_at }) => <Expiry value={expires_at} /> },
            ]}
            actions={(invitation) => (
              <RowMenu name={invitation.email}>
                <MenuItem icon={RefreshCw} onAction={() => setRenewing(invitation)}>
                  {t("invitations.renew")}
                </MenuItem>
                <MenuItem icon={X} destructive onAction={() => setRevoking(invitation)}>
                  {t("invitations.revoke")}
                </MenuItem>
              </RowMenu>
            )}
            empty={null}
          />
        </Section>
      )}
      {renewing && <RenewDialog invitation={renewing} onClose={() => setRenewing(undefined)} />}
      {revoking && <RevokeDialog invitation={revoking} onClose={() => setRevoking(undefined)} />}
    </>
  );
}

function Expiry({ value }: { value: string }) {
  const { t } = useTranslation();
  if (new Date(value) < new Date()) return <Badge tone="wait">{t("invitations.expired")}</Badge>;
  return <Time value={value} className="text-soft" />;
}

function RenewDialog({ invitation, onClose }: DialogProps) {
  const { t } = useTranslation();
  const params = ofInvitation(invitation);
  const renew = useAction({
    run: () => body(api.POST("/v1/organization/invitations/{invitation_id}/renew", { params })),
    refresh: [["invitations"]],
  });
  if (renew.data) return <LinkDialog invitation={renew.data} onClose={onClose} />;
  return (
    <ConfirmDialog
      title={t("invitations.renewTitle", { email: invitation.email })}
      text={t("invitations.renewText")}
      confirm={t("invitations.create")}
      destructive={false}
      action={renew}
      refusals={{ 404: t("invitations.gone") }}
      onClose={onClose}
    />
  );
}

function RevokeDialog({ invitation, onClose }: DialogProps) {
  const { t } = useTranslation();
  const params = ofInvitation(invitation);
  // A 404 is not taken as done: the invitation may have been accepted, and then its holder is in.
  const revoke = useAction({
    run: () => api.DELETE("/v1/organization/invitations/{invitation_id}", { params }),
    refresh: [["invitations"]],
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("invitations.revokeTitle", { email: invitation.email })}
      text={t("invitations.revokeText")}
      confirm={t("invitations.confirmRevoke")}
      action={revoke}
      refusals={{ 404: t("invitations.gone") }}
      onClose={onClose}
    />
  );
}
