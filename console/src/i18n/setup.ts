import i18next from "i18next";
import { initReactI18next } from "react-i18next";
import { toast } from "../ui/Toast.tsx";
import type { Translation } from "./translation.ts";

export const LANGUAGES = { en: "English", ja: "日本語" };
const STORAGE_KEY = "roost.language";

const stringsOf = async (language: string) =>
  (await (language === "ja" ? import("strings:ja") : import("strings:en"))).default;

export function chooseLanguage(language: string): void {
  localStorage.setItem(STORAGE_KEY, language);
  // If its strings cannot be fetched, the page stays readable in the language that it has.
  stringsOf(language).then(
    (strings) => i18next.addResourceBundle(language, "translation", strings).changeLanguage(language),
    () => toast(i18next.t("error.unreachable")),
  );
}

const preferences = [localStorage.getItem(STORAGE_KEY) ?? "", ...navigator.languages];
const lng =
  preferences.map((tag) => tag.split("-")[0] ?? "").find((language) => language in LANGUAGES) ?? "en";

i18next.on("languageChanged", (language) => {
  document.documentElement.lang = language;
});
void i18next.use(initReactI18next).init({
  lng,
  resources: { [lng]: { translation: await stringsOf(lng) } },
  // React escapes what it renders.
  interpolation: { escapeValue: false },
});

declare module "i18next" {
  interface CustomTypeOptions {
    resources: { translation: Translation };
  }
}
