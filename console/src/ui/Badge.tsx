import type { ReactNode } from "react";

const TONES = {
  plain: "bg-wash text-soft",
  good: "bg-accent-wash text-accent",
  wait: "bg-wait-wash text-wait",
  bad: "bg-bad-wash text-bad",
};

export function Badge({ tone = "plain", children }: { tone?: keyof typeof TONES; children: ReactNode }) {
  return (
    <span
      className={`inline-flex h-6 shrink-0 items-center gap-1.5 rounded-full px-2.5 text-xs font-medium whitespace-nowrap ${TONES[tone]}`}
    >
      {children}
    </span>
  );
}
