import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { Brand } from "../ui/Brand.tsx";
import { useTitle } from "../ui/useTitle.ts";
import { Drawer } from "./Drawer.tsx";

interface Props {
  title: string;
  lead: string;
  action?: ReactNode;
  narrow?: boolean;
  children: ReactNode;
}

/** The frame of an ordinary page. On a phone, its top bar opens the sidebar. */
export function Page({ title, lead, action, narrow, children }: Props) {
  useTitle(title);
  return (
    <>
      <div className="flex h-14 shrink-0 items-center gap-1 border-b px-1.5 md:hidden">
        <Drawer />
        <Link to="/sessions" className="rounded-lg">
          <Brand />
        </Link>
      </div>
      <div className="flex-1 overflow-y-auto">
        <div className={`mx-auto px-4 py-6 sm:px-8 md:py-10 ${narrow ? "max-w-xl" : "max-w-5xl"}`}>
          <header className="mb-6">
            <div className="flex items-center justify-between gap-4">
              <h1 className="text-2xl font-semibold tracking-tight">{title}</h1>
              {action}
            </div>
            <p className="mt-1.5 text-soft">{lead}</p>
          </header>
          {children}
        </div>
      </div>
    </>
  );
}
