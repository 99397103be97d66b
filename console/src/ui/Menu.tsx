import { Check, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import {
  Menu as AriaMenu,
  MenuItem as AriaMenuItem,
  Header,
  type MenuItemProps,
  MenuSection,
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

/** A titled group of items, of which one is ticked. */
export function MenuChoices({
  title,
  chosen,
  children,
}: {
  title: string;
  chosen: string;
  children: ReactNode;
}) {
  return (
    <MenuSection selectionMode="single" selectedKeys={[chosen]}>
      <Header className="px-2.5 py-1 text-xs font-medium text-soft">{title}</Header>
      {children}
    </MenuSection>
  );
}

export const MenuSeparator = () => <Separator className="my-1.5 border-t" />;
