import i18next from "i18next";
import { initReactI18next } from "react-i18next";
import { en, ja } from "./translation.ts";

export const LANGUAGES = { en: "English", ja: "日本語" };
const STORAGE_KEY = "roost.language";

export function chooseLanguage(language: string): void {
  localStorage.setItem(STORAGE_KEY, language);
  void i18next.changeLanguage(language);
}

const preferences = [localStorage.getItem(STORAGE_KEY) ?? "", ...navigator.languages];

i18next.on("languageChanged", (language) => {
  document.documentElement.lang = language;
});
void i18next.use(initReactI18next).init({
  lng: preferences.map((tag) => tag.split("-")[0] ?? "").find((language) => language in LANGUAGES) ?? "en",
  resources: { en: { translation: en }, ja: { translation: ja } },
  // React escapes what it renders.
  interpolation: { escapeValue: false },
});

declare module "i18next" {
  interface CustomTypeOptions {
    resources: { translation: typeof en };
  }
}
