import type { UseQueryResult } from "@tanstack/react-query";
import { Search, UserMinus, UserPen, Users } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import type { Member } from "../api/types.ts";
import { useMe } from "../shell/workspace.ts";
import { Badge } from "../ui/Badge.tsx";
import { Field } from "../ui/Form.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { nameOf } from "./queries.ts";
import { RoleBadge } from "./Role.tsx";
import { RoleDialog } from "./RoleDialog.tsx";

const SEARCH_FROM = 10;

interface Props {
  workspaceId?: string;
  members: UseQueryResult<Member[]>;
  canManage: boolean;
  onRemove: (member: Member) => void;
}

const fold = (text: string) => text.normalize("NFKC").toLowerCase().trim();

/** The members of the organization, or of one workspace. */
export function MemberTable({ workspaceId, members, canManage, onRemove }: Props) {
  const { t } = useTranslation();
  const myId = useMe().user.id;
  const [search, setSearch] = useState("");
  const [changing, setChanging] = useState<Member>();
  const found = members.data?.filter((member) =>
    fold(`${nameOf(member)} ${member.primary_email}`).includes(fold(search)),
  );
  const menu = (member: Member) => (
    <RowMenu name={nameOf(member)}>
      <MenuItem icon={UserPen} onAction={() => setChanging(member)}>
        {t("role.change")}
      </MenuItem>
      {member.user_id !== myId && (
        <MenuItem icon={UserMinus} destructive onAction={() => onRemove(member)}>
          {t("members.remove")}
        </MenuItem>
      )}
    </RowMenu>
  );
  return (
    <>
      {(search || (members.data?.length ?? 0) >= SEARCH_FROM) && (
        <Field
          type="search"
          label={t("members.search")}
          hideLabel
          placeholder={t("members.search")}
          className="mb-3 max-w-xs"
          value={search}
          onChange={setSearch}
        />
      )}
      <Table
        label={t("nav.members")}
        rows={{ data: found, error: members.error, refetch: members.refetch }}
        rowKey={(member) => member.user_id}
        columns={[
          {
            header: t("common.name"),
            cell: (member) => <Person member={member} isMe={member.user_id === myId} />,
          },
          { header: t("role.title"), cell: (member) => <RoleBadge value={member.role} /> },
          {
            header: t("members.joined"),
            cell: (member) => <Time value={member.created_at} className="text-soft" />,
          },
        ]}
        actions={canManage ? menu : undefined}
        empty={
          search ? (
            <Blank icon={Search} title={t("members.noMatch")} text={t("members.noMatchHint")} />
          ) : (
            <Blank icon={Users} title={t("members.none")} text={t("members.noneHint")} />
          )
        }
      />
      {changing && (
        <RoleDialog workspaceId={workspaceId} member={changing} onClose={() => setChanging(undefined)} />
      )}
    </>
  );
}

function Person({ member, isMe }: { member: Member; isMe: boolean }) {
  const { t } = useTranslation();
  return (
    <>
      <span className="flex items-center gap-2">
        {nameOf(member)}
        {isMe && <Badge>{t("members.you")}</Badge>}
      </span>
      {member.display_name && (
        <span className="block text-xs font-normal text-soft">{member.primary_email}</span>
      )}
    </>
  );
}
