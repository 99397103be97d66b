import { useSuspenseQuery } from "@tanstack/react-query";
import { Outlet } from "@tanstack/react-router";
import { Users } from "lucide-react";
import { useTranslation } from "react-i18next";
import { workspacesQuery } from "../api/queries.ts";
import { Blank } from "../ui/States.tsx";
import { AccountMenu } from "./AccountMenu.tsx";
import { Sidebar } from "./Sidebar.tsx";
import { WorkspaceContext } from "./workspace.ts";

export function Shell() {
  const { t } = useTranslation();
  const [workspace] = useSuspenseQuery(workspacesQuery).data.items;
  if (!workspace) {
    return (
      <main className="flex h-dvh">
        <Blank icon={Users} title={t("shell.noWorkspace")} text={t("shell.noWorkspaceHint")}>
          <AccountMenu />
        </Blank>
      </main>
    );
  }
  return (
    <WorkspaceContext value={workspace}>
      <div className="flex h-dvh">
        <div className="shrink-0 max-md:hidden">
          <Sidebar />
        </div>
        <main className="flex min-w-0 flex-1 flex-col">
          <Outlet />
        </main>
      </div>
    </WorkspaceContext>
  );
}
