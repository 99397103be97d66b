import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { Badge } from "../ui/Badge.tsx";
import { nameOf } from "./queries.ts";

/** Whose removal ends a key or a webhook. One that is in use with no owner needs someone's attention. */
export function Owner({ owner, inUse }: { owner?: Schemas["Actor"] | null; inUse: boolean }) {
  const { t } = useTranslation();
  return owner ? nameOf(owner) : <Badge tone={inUse ? "wait" : "plain"}>{t("handover.noOwner")}</Badge>;
}
