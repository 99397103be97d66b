import { useTranslation } from "react-i18next";
import { Badge } from "../ui/Badge.tsx";
import { Time } from "../ui/Time.tsx";

export const SECONDS = { minute: 60, hour: 3600, day: 86400 };

/** A choice for `Select`, whose value is a number of seconds. */
export function period(count: number, unit: keyof typeof SECONDS, language: string) {
  const label = count.toLocaleString(language, { style: "unit", unit, unitDisplay: "long" });
  return { value: String(count * SECONDS[unit]), label };
}

export function Expiry({ at }: { at: string | null }) {
  const { t } = useTranslation();
  if (!at) return t("keys.never");
  if (Date.parse(at) <= Date.now()) return <Badge tone="wait">{t("keys.expired")}</Badge>;
  return <Time value={at} />;
}
