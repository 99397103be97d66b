import { useTranslation } from "react-i18next";
import { MenuChoices, MenuItem } from "../ui/Menu.tsx";

const THEMES = ["system", "light", "dark"] as const;

/** `public/theme.js` applies the stored choice at each load, and in the other tabs. */
function chooseTheme(theme: string): void {
  localStorage.setItem("roost.theme", theme);
  document.documentElement.dataset.theme = theme;
}

export function ThemeChoices() {
  const { t } = useTranslation();
  return (
    <MenuChoices title={t("theme.title")} chosen={document.documentElement.dataset.theme ?? "system"}>
      {THEMES.map((theme) => (
        <MenuItem key={theme} id={theme} onAction={() => chooseTheme(theme)}>
          {t(`theme.${theme}`)}
        </MenuItem>
      ))}
    </MenuChoices>
  );
}
