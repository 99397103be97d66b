import { Link } from "@tanstack/react-router";
import { type ReactNode, use } from "react";
import { WaitingLink } from "../sessions/waiting.tsx";
import { Brand } from "../ui/Brand.tsx";
import { useTitle } from "../ui/useTitle.ts";
import { Drawer } from "./Drawer.tsx";
import { WorkspaceContext } from "./workspace.ts";

interface Props {
  title: string;
  lead?: string;
  /** A link to the list that the page came from. */
  back?: ReactNode;
  action?: ReactNode;
  narrow?: boolean;
  children?: ReactNode;
}

export const BACK_LINK = "mb-2 -ml-1 inline-flex items-center gap-1 rounded text-soft hover:text-ink";

/** The frame of an ordinary page. */
export function Page({ title, lead, back, action, narrow, children }: Props) {
  useTitle(title);
  return (
    <>
      <TopBar />
      <div className="relative flex-1 overflow-y-auto">
        <div className={`mx-auto px-4 py-6 sm:px-8 md:py-10 ${narrow ? "max-w-xl" : "max-w-5xl"}`}>
          <header className="mb-6">
            {back}
            <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-2">
              <h1 className="text-2xl font-semibold tracking-tight wrap-anywhere">{title}</h1>
              {action}
            </div>
            {lead && <p className="mt-1.5 text-soft wrap-anywhere">{lead}</p>}
          </header>
          {children}
        </div>
      </div>
    </>
  );
}

/** On a phone, opens the sidebar and says which workspace this is. */
export function TopBar() {
  const { workspace } = use(WorkspaceContext);
  return (
    <div className="flex h-14 shrink-0 items-center gap-1 border-b pr-4 pl-1.5 md:hidden">
      <Drawer />
      <Link to="/sessions" className="shrink-0 rounded-lg">
        <Brand />
      </Link>
      <span className="ml-auto truncate pl-4 text-soft">{workspace?.name}</span>
      <WaitingLink className="-mr-2" />
    </div>
  );
}
