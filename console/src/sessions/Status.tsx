import { useTranslation } from "react-i18next";
import type { Session } from "../api/types.ts";

type Activity = "idle" | "working" | NonNullable<Session["waiting_for"]>;

export function activityOf(session: Session): Activity {
  return session.waiting_for ?? (session.status === "active" ? "working" : "idle");
}

const WAITING = { badge: "bg-wait-wash text-wait", dot: "bg-wait" };
const LOOKS = {
  idle: { badge: "bg-wash text-soft", dot: "bg-edge" },
  working: { badge: "bg-accent-wash text-accent", dot: "animate-pulse bg-accent" },
  approval: WAITING,
  input: WAITING,
};

export function Status({ activity }: { activity: Activity }) {
  const { t } = useTranslation();
  const { badge, dot } = LOOKS[activity];
  return (
    <span
      className={`inline-flex h-6 shrink-0 items-center gap-1.5 rounded-full px-2.5 text-xs font-medium whitespace-nowrap ${badge}`}
    >
      <span className={`size-1.5 rounded-full ${dot}`} />
      {t(`status.${activity}`)}
    </span>
  );
}

export function StatusDot({ activity }: { activity: Activity }) {
  const { t } = useTranslation();
  if (activity === "idle") return null;
  const label = t(`status.${activity}`);
  return (
    <span
      role="img"
      aria-label={label}
      title={label}
      className={`ml-auto size-2 shrink-0 rounded-full ${LOOKS[activity].dot}`}
    />
  );
}
