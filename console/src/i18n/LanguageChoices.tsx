import { MenuSection } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { MenuItem } from "../ui/Menu.tsx";
import { chooseLanguage, LANGUAGES } from "./setup.ts";

export function LanguageChoices() {
  const { t, i18n } = useTranslation();
  return (
    <MenuSection aria-label={t("shell.language")} selectionMode="single" selectedKeys={[i18n.language]}>
      {Object.entries(LANGUAGES).map(([language, name]) => (
        <MenuItem key={language} id={language} lang={language} onAction={() => chooseLanguage(language)}>
          {name}
        </MenuItem>
      ))}
    </MenuSection>
  );
}
