import { Check, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import {
  Menu as AriaMenu,
  MenuItem as AriaMenuItem,
  type MenuItemProps,
  Popover,
  Separator,
} from "react-aria-components";

export function Menu({ children }: { children: ReactNode }) {
  return (
    <Popover
      placement="bottom end"
      className="max-w-[min(24rem,90vw)] min-w-52 overflow-y-auto animate-appear rounded-xl border bg-card p-1.5 shadow-lg"
    >
      <AriaMenu className="outline-none">{children}</AriaMenu>
    </Popover>
  );
}

interface ItemProps extends Omit<MenuItemProps, "className" | "children"> {
  icon?: LucideIcon;
  destructive?: boolean;
  children: string;
}

export function MenuItem({ icon: Icon, destructive, children, ...props }: ItemProps) {
  return (
    <AriaMenuItem
      {...props}
      textValue={children}
      className={`flex h-9 cursor-pointer items-center gap-2.5 rounded-lg px-2.5 outline-none data-disabled:opacity-40 data-focused:bg-wash pointer-coarse:h-11 ${destructive ? "text-bad" : ""}`}
    >
      {({ isSelected }) => (
        <>
          {Icon ? (
            <Icon className="opacity-70" />
          ) : (
            <Check className={isSelected ? "text-accent" : "invisible"} />
          )}
          <span className="truncate">{children}</span>
        </>
      )}
    </AriaMenuItem>
  );
}

export const MenuSeparator = () => <Separator className="my-1.5 border-t" />;
