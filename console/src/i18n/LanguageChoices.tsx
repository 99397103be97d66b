import { useTranslation } from "react-i18next";
import { MenuChoices, MenuItem } from "../ui/Menu.tsx";
import { chooseLanguage, LANGUAGES } from "./setup.ts";

export function LanguageChoices() {
  const { t, i18n } = useTranslation();
  return (
    <MenuChoices title={t("shell.language")} chosen={i18n.language}>
      {Object.entries(LANGUAGES).map(([language, name]) => (
        <MenuItem key={language} id={language} lang={language} onAction={() => chooseLanguage(language)}>
          {name}
        </MenuItem>
      ))}
    </MenuChoices>
  );
}
