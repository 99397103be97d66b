import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { CheckboxGroup } from "../ui/Checkbox.tsx";

export type Scope = NonNullable<Schemas["NewToken"]["scopes"]>[number];

const SCOPES: Scope[] = [
  "read_messages",
  "read",
  "chat",
  "app_tools",
  "read_files",
  "write_files",
  "rename",
  "approve",
  "delete",
];

/** What the server gives a token that names no scopes, unless its agent says otherwise. */
export const DEFAULT_SCOPES = SCOPES.filter((scope) => scope !== "approve" && scope !== "delete");

export const areSame = (some: Scope[], others: Scope[]) =>
  some.length === others.length && some.every((scope) => others.includes(scope));

export function ScopeList({ scopes }: { scopes: Scope[] }) {
  const { t } = useTranslation();
  if (areSame(scopes, DEFAULT_SCOPES)) return t("tokens.allButRisky");
  if (areSame(scopes, SCOPES)) return t("keys.all");
  return scopes.map((each) => t(`scope.${each}`)).join(t("tokens.separator"));
}

interface Props {
  label: string;
  hint?: string;
  value: Scope[];
  onChange: (value: Scope[]) => void;
}

export function ScopeChoices(props: Props) {
  const { t } = useTranslation();
  const options = SCOPES.map((value) => ({
    value,
    label: t(`scope.${value}`),
    hint: value === "read" || value === "approve" ? t(`scopeHint.${value}`) : undefined,
  }));
  return <CheckboxGroup {...props} options={options} isRequired />;
}
