import { Link, type LinkProps } from "@tanstack/react-router";
import type { LucideIcon } from "lucide-react";

export const NAV_ITEM =
  "flex h-9 shrink-0 items-center gap-2.5 rounded-lg px-2.5 -outline-offset-2 hover:bg-wash pointer-coarse:h-11 aria-[current=page]:bg-wash aria-[current=page]:font-medium";
export const NAV_HEADING = "px-2.5 pb-1 text-xs font-medium text-soft";

interface Props {
  to: LinkProps["to"];
  icon: LucideIcon;
  exact?: boolean;
  children: string;
}

export function NavLink({ to, icon: Icon, exact, children }: Props) {
  return (
    <Link to={to} activeOptions={{ exact, includeSearch: false }} className={NAV_ITEM}>
      <Icon className="text-soft" />
      {children}
    </Link>
  );
}
