import { Ellipsis } from "lucide-react";
import type { ReactNode } from "react";
import { MenuTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { IconButton } from "./Button.tsx";
import { Menu } from "./Menu.tsx";

export function RowMenu({ name, children }: { name: string; children: ReactNode }) {
  const { t } = useTranslation();
  return (
    <MenuTrigger>
      <IconButton icon={Ellipsis} label={t("common.actionsFor", { name })} />
      <Menu>{children}</Menu>
    </MenuTrigger>
  );
}
