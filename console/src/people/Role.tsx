import { useTranslation } from "react-i18next";
import type { Role } from "../api/types.ts";
import { Badge } from "../ui/Badge.tsx";
import { Select } from "../ui/Select.tsx";

export type Level = "organization" | "workspace";

export function RoleBadge({ value }: { value: Role }) {
  const { t } = useTranslation();
  return <Badge tone={value === "admin" ? "good" : "plain"}>{t(`role.${value}`)}</Badge>;
}

export function RoleSelect({
  level,
  ...props
}: {
  level: Level;
  value: Role;
  onChange: (role: Role) => void;
}) {
  const { t } = useTranslation();
  const option = (value: Role) => ({ value, label: t(`role.${value}`), hint: t(`role.${level}_${value}`) });
  return (
    <Select
      label={t("role.title")}
      hint={option(props.value).hint}
      options={[option("member"), option("admin")]}
      {...props}
    />
  );
}
