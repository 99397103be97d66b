import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import type { Place } from "./places.ts";

export const NAV_ITEM =
  "flex h-9 shrink-0 items-center gap-2.5 rounded-lg px-2.5 -outline-offset-2 hover:bg-wash pointer-coarse:h-11 aria-[current=page]:bg-wash aria-[current=page]:font-medium";
export const NAV_HEADING = "px-2.5 pb-1 text-xs font-medium text-soft";

export function NavLink({ to, icon: Icon, exact, name, children }: Place & { children?: ReactNode }) {
  const { t } = useTranslation();
  return (
    <Link to={to} activeOptions={{ exact, includeSearch: false }} className={NAV_ITEM}>
      <Icon className="text-soft" />
      {t(name)}
      {children}
    </Link>
  );
}
