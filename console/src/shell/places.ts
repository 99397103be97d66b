import type { LinkProps } from "@tanstack/react-router";
import type { ParseKeys } from "i18next";
import {
  BookOpen,
  Bot,
  Building2,
  ChartColumn,
  CircleUser,
  Coins,
  Cpu,
  Globe,
  Inbox,
  KeyRound,
  LayoutGrid,
  type LucideIcon,
  MessagesSquare,
  Plug,
  ScrollText,
  Search,
  SlidersHorizontal,
  SquareFunction,
  SquarePen,
  Users,
  Vault,
  Webhook,
} from "lucide-react";
import { use } from "react";
import { useIsOperator, useIsOrganizationAdmin, WorkspaceContext } from "./workspace.ts";

export interface Place {
  to: NonNullable<LinkProps["to"]>;
  icon: LucideIcon;
  name: ParseKeys;
  /** Not marked as current on the pages under it. */
  exact?: boolean;
  adminsOnly?: boolean;
  forOperators?: boolean;
}

const MAIN: Place[] = [
  { to: "/sessions/new", icon: SquarePen, name: "sessions.new" },
  { to: "/sessions", icon: MessagesSquare, name: "sessions.title", exact: true, forOperators: true },
  { to: "/inbox", icon: Inbox, name: "inbox.title", forOperators: true },
  { to: "/search", icon: Search, name: "search.title", forOperators: true },
  { to: "/agents", icon: Bot, name: "agents.title" },
  { to: "/skills", icon: BookOpen, name: "nav.skills" },
  { to: "/functions", icon: SquareFunction, name: "nav.functions" },
  { to: "/vaults", icon: Vault, name: "nav.vaults" },
  { to: "/usage", icon: ChartColumn, name: "nav.usage" },
];

const WORKSPACE: Place[] = [
  { to: "/settings/workspace", icon: SlidersHorizontal, name: "nav.general", forOperators: true },
  { to: "/settings/providers", icon: Cpu, name: "providers.title" },
  { to: "/settings/api-keys", icon: KeyRound, name: "nav.apiKeys" },
  { to: "/settings/origins", icon: Globe, name: "nav.origins" },
  { to: "/settings/oauth-clients", icon: Plug, name: "nav.oauthClients" },
  { to: "/settings/webhooks", icon: Webhook, name: "webhooks.title" },
];

const ORGANIZATION: Place[] = [
  { to: "/settings/organization", icon: Building2, name: "nav.general", adminsOnly: true },
  { to: "/settings/members", icon: Users, name: "nav.members" },
  { to: "/settings/workspaces", icon: LayoutGrid, name: "nav.workspaces", adminsOnly: true },
  { to: "/settings/rates", icon: Coins, name: "nav.rates", adminsOnly: true },
  { to: "/settings/audit", icon: ScrollText, name: "nav.audit", adminsOnly: true },
];

const ACCOUNT: Place[] = [{ to: "/settings/account", icon: CircleUser, name: "nav.profile" }];

/** The pages that this member can open, for the sidebar and for Go to. */
export function usePlaces(): { main: Place[]; settings: { title: ParseKeys; places: Place[] }[] } {
  const { workspace } = use(WorkspaceContext);
  const isAdmin = useIsOrganizationAdmin();
  const isOperator = useIsOperator();
  const open = (places: Place[]) => places.filter(({ forOperators }) => !isOperator || forOperators);
  return {
    main: workspace ? open(MAIN) : [],
    settings: [
      ...(workspace ? [{ title: "nav.workspace" as const, places: open(WORKSPACE) }] : []),
      { title: "nav.organization", places: ORGANIZATION.filter(({ adminsOnly }) => isAdmin || !adminsOnly) },
      { title: "shell.account", places: ACCOUNT },
    ],
  };
}
