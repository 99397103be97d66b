import type { TFunction } from "i18next";

/** Who decided a call: a member, a key, or a key for a person whom it named. */
export function decider(t: TFunction, by: string | null | undefined, person: string | null | undefined) {
  const name = by || t("call.anApp");
  return person ? t("call.onBehalfOf", { name, person }) : name;
}
