import { useSuspenseQuery } from "@tanstack/react-query";
import { useLocation, useNavigate, useParams } from "@tanstack/react-router";
import { ChevronsUpDown, LayoutGrid } from "lucide-react";
import { use } from "react";
import { Button, MenuSection, MenuTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { workspacesQuery } from "../api/queries.ts";
import { Brand } from "../ui/Brand.tsx";
import logo from "../ui/logo.svg";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu.tsx";
import { useMe, WorkspaceContext } from "./workspace.ts";

export function WorkspaceSwitcher() {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const { pathname } = useLocation();
  const showsOne = Object.keys(useParams({ strict: false })).length > 0 && !pathname.startsWith("/settings");
  const { organization, role } = useMe();
  const workspaces = useSuspenseQuery(workspacesQuery).data;
  const { workspace, choose } = use(WorkspaceContext);
  if (!workspace) {
    return (
      <div className="p-1.5">
        <Brand />
      </div>
    );
  }
  // The page stays, but not a Session, Agent, filter or cursor of the workspace that is being left.
  const switchTo = async (id: string) => {
    if (id === workspace.id) return;
    await navigate({ href: showsOne ? `/${pathname.split("/")[1]}` : pathname });
    choose(id);
  };
  return (
    <MenuTrigger>
      <Button className="flex w-full items-center gap-2.5 rounded-lg p-1.5 text-left hover:bg-wash">
        <span className="sr-only">{`${t("nav.workspace")}: `}</span>
        <img src={logo} alt="" className="size-8" />
        <span className="min-w-0 flex-1">
          <span className="block truncate font-semibold">{workspace.name}</span>
          <span className="block truncate text-xs text-soft">{organization.name}</span>
        </span>
        <ChevronsUpDown className="text-soft" />
      </Button>
      <Menu>
        <MenuSection aria-label={t("nav.workspaces")} selectionMode="single" selectedKeys={[workspace.id]}>
          {workspaces.map(({ id, name }) => (
            <MenuItem key={id} id={id} onAction={() => switchTo(id)}>
              {name}
            </MenuItem>
          ))}
        </MenuSection>
        {role === "admin" && (
          <>
            <MenuSeparator />
            <MenuItem icon={LayoutGrid} onAction={() => navigate({ to: "/settings/workspaces" })}>
              {t("shell.manageWorkspaces")}
            </MenuItem>
          </>
        )}
      </Menu>
    </MenuTrigger>
  );
}
