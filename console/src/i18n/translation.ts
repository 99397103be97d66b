import * as groups from "./strings/index.ts";

/** One group of strings. `t("auth.signIn")` reads `signIn` of the group exported as `auth`. */
export type Strings = Record<string, [english: string, japanese: string]>;

type Groups = typeof groups;
export type Translation = { [Group in keyof Groups]: Record<keyof Groups[Group], string> };

function translation(language: 0 | 1): Translation {
  const pick = (strings: Strings) =>
    Object.fromEntries(Object.entries(strings).map(([name, texts]) => [name, texts[language]]));
  return Object.fromEntries(
    Object.entries(groups).map(([group, strings]) => [group, pick(strings)]),
  ) as Translation;
}

export const en = translation(0);
export const ja = translation(1);
