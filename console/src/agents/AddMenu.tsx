import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { MenuTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { Button } from "../ui/Button.tsx";
import { Menu } from "../ui/Menu.tsx";

export function AddMenu({ label, children }: { label: string; children: ReactNode }) {
  const { t } = useTranslation();
  return (
    <MenuTrigger>
      <Button aria-label={label}>
        <Plus />
        {t("common.add")}
      </Button>
      <Menu>{children}</Menu>
    </MenuTrigger>
  );
}
