import { useTranslation } from "react-i18next";
import type { Role } from "../api/types.ts";
import { Badge } from "../ui/Badge.tsx";
import { Select } from "../ui/Select.tsx";

const ROLES = {
  organization: { member: "role.organization_member", admin: "role.organization_admin" },
  // An operator is a Member of the organization, with that role in each chosen workspace.
  invitation: {
    operator: "role.workspace_operator",
    member: "role.organization_member",
    admin: "role.organization_admin",
  },
  workspace: {
    operator: "role.workspace_operator",
    member: "role.workspace_member",
    admin: "role.workspace_admin",
  },
} as const;

export function RoleBadge({ value }: { value: Role }) {
  const { t } = useTranslation();
  return <Badge tone={value === "admin" ? "good" : "plain"}>{t(`role.${value}`)}</Badge>;
}

export function RoleSelect({
  level,
  ...props
}: {
  level: keyof typeof ROLES;
  value: Role;
  onChange: (role: Role) => void;
}) {
  const { t } = useTranslation();
  const options = Object.entries(ROLES[level]).map(([name, hint]) => {
    const value = name as Role;
    return { value, label: t(`role.${value}`), hint: t(hint) };
  });
  const hint = options.find(({ value }) => value === props.value)?.hint;
  return <Select label={t("role.title")} hint={hint} options={options} {...props} />;
}
