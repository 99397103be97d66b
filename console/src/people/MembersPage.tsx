import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import type { Member } from "../api/types.ts";
import { Page } from "../shell/Page.tsx";
import { useIsOrganizationAdmin, useMe } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Section } from "../ui/Section.tsx";
import { Invitations } from "./Invitations.tsx";
import { InviteDialog } from "./InviteDialog.tsx";
import { MemberTable } from "./MemberTable.tsx";
import { organizationMembersQuery } from "./queries.ts";
import { RemovalDialog } from "./RemovalDialog.tsx";

export function MembersPage() {
  const { t } = useTranslation();
  const { organization } = useMe();
  const isAdmin = useIsOrganizationAdmin();
  const members = useQuery(organizationMembersQuery);
  const [inviting, setInviting] = useState(false);
  const [removing, setRemoving] = useState<Member>();
  const invite = (
    <Button tone="primary" onPress={() => setInviting(true)}>
      <Plus />
      {t("invitations.invite")}
    </Button>
  );
  return (
    <Page
      title={t("nav.members")}
      lead={t("members.lead", { name: organization.name || t("nav.organization") })}
      action={isAdmin && invite}
    >
      {isAdmin && <Invitations />}
      <Section title={t("members.joinedTitle")}>
        <MemberTable members={members} canManage={isAdmin} onRemove={setRemoving} />
      </Section>
      {inviting && <InviteDialog onClose={() => setInviting(false)} />}
      {removing && <RemovalDialog member={removing} onClose={() => setRemoving(undefined)} />}
    </Page>
  );
}
