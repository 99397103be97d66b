import { ChevronDown, ListFilter } from "lucide-react";
import { MenuSection, MenuTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import type { Entry } from "../log/transcript.ts";
import { Button } from "../ui/Button.tsx";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu.tsx";

interface Props {
  entries: readonly Entry[];
  types: string[];
  onChange: (types: string[]) => void;
}

export function TypeFilter({ entries, types, onChange }: Props) {
  const { t, i18n } = useTranslation();
  // A type that the address names is offered even before the log has one, so that it can be unticked.
  const counts = new Map(types.map((type) => [type, 0]));
  for (const { event } of entries) counts.set(event.type, (counts.get(event.type) ?? 0) + 1);
  const chosen = types.length > 1 ? t("events.types", { count: types.length }) : types[0];
  return (
    <MenuTrigger>
      <Button className={chosen && "border-accent! text-accent"}>
        <ListFilter />
        <span className="max-w-28 truncate sm:max-w-64">{chosen ?? t("events.allTypes")}</span>
        <ChevronDown className="text-soft" />
      </Button>
      <Menu>
        <MenuSection selectionMode="single" selectedKeys={chosen ? [] : ["*"]}>
          <MenuItem id="*" onAction={() => onChange([])}>
            {t("events.allTypes")}
          </MenuItem>
        </MenuSection>
        <MenuSeparator />
        <MenuSection
          selectionMode="multiple"
          selectedKeys={types}
          onSelectionChange={(keys) => onChange(keys === "all" ? [] : [...keys].map(String))}
        >
          {[...counts.keys()].sort().map((type) => (
            <MenuItem key={type} id={type}>
              {`${type} (${counts.get(type)?.toLocaleString(i18n.language)})`}
            </MenuItem>
          ))}
        </MenuSection>
      </Menu>
    </MenuTrigger>
  );
}
