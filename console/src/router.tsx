import {
  createRootRoute,
  createRoute,
  createRouter,
  lazyRouteComponent,
  type RouteComponent,
  redirect,
} from "@tanstack/react-router";
import { login } from "./api/login.ts";
import { meQuery, queryClient, workspacesQuery } from "./api/queries.ts";
import { SignInPage } from "./auth/SignInPage.tsx";
import { SessionPage } from "./sessions/SessionPage.tsx";
import { BrokenPage, MissingPage } from "./shell/Fallbacks.tsx";
import { Shell } from "./shell/Shell.tsx";
import { parseSearch, type Search, stringifySearch } from "./shell/search.ts";
import { Loading } from "./ui/States.tsx";

const text = (value: unknown) => (typeof value === "string" ? value : undefined);
const digits = (value: unknown) => text(value)?.match(/^\d+$/)?.[0];

const root = createRootRoute();

const setup = createRoute({
  getParentRoute: () => root,
  path: "setup",
  component: lazyRouteComponent(() => import("./auth/SetupPage.tsx"), "SetupPage"),
});

const join = createRoute({
  getParentRoute: () => root,
  path: "join",
  component: lazyRouteComponent(() => import("./auth/JoinPage.tsx"), "JoinPage"),
});

const reset = createRoute({
  getParentRoute: () => root,
  path: "reset",
  component: lazyRouteComponent(() => import("./auth/ResetPage.tsx"), "ResetPage"),
});

const signIn = createRoute({
  getParentRoute: () => root,
  path: "sign-in",
  // Only a path of this console: a link must not be able to send someone elsewhere after signing in.
  validateSearch: (search): { next?: string; sso_error?: string } => ({
    next: text(search.next)?.match(/^\/\w.*/)?.[0],
    sso_error: text(search.sso_error),
  }),
  beforeLoad: async ({ search }) => {
    if (await login.isActive()) throw redirect({ href: search.next ?? "/", replace: true });
  },
  component: SignInPage,
});

const member = createRoute({
  getParentRoute: () => root,
  id: "member",
  beforeLoad: async ({ location }) => {
    if (!(await login.isActive())) {
      const next = location.pathname === "/" ? undefined : location.href;
      throw redirect({ to: "/sign-in", search: { next }, replace: true });
    }
    await Promise.all([queryClient.ensureQueryData(meQuery), queryClient.ensureQueryData(workspacesQuery)]);
  },
  component: Shell,
});

const home = createRoute({
  getParentRoute: () => member,
  path: "/",
  beforeLoad: () => {
    throw redirect({ to: "/sessions", replace: true });
  },
});

const sessions = createRoute({
  getParentRoute: () => member,
  path: "sessions",
  staticData: { forOperators: true },
  validateSearch: (search) => search as Search,
  component: lazyRouteComponent(() => import("./sessions/SessionListPage.tsx"), "SessionListPage"),
});

const newSession = createRoute({
  getParentRoute: () => member,
  path: "sessions/new",
  validateSearch: (search) => search as Search,
  component: lazyRouteComponent(() => import("./sessions/NewSessionPage.tsx"), "NewSessionPage"),
});

const session = createRoute({
  getParentRoute: () => member,
  path: "sessions/$sessionId",
  staticData: { forOperators: true },
  remountDeps: ({ params }) => params.sessionId,
  component: SessionPage,
});

const conversation = createRoute({
  getParentRoute: () => session,
  path: "/",
  validateSearch: (search): { call?: string; message?: string; request?: string; fork?: string } => ({
    call: text(search.call),
    message: digits(search.message),
    request: digits(search.request),
    fork: digits(search.fork),
  }),
  component: lazyRouteComponent(() => import("./conversation/ConversationTab.tsx"), "ConversationTab"),
});

const comparison = createRoute({
  getParentRoute: () => session,
  path: "comparison",
  component: lazyRouteComponent(() => import("./rewind/ComparisonTab.tsx"), "ComparisonTab"),
});

const events = createRoute({
  getParentRoute: () => session,
  path: "events",
  validateSearch: (search): { seq?: string; call?: string; type?: string } => ({
    seq: text(search.seq),
    call: text(search.call),
    type: text(search.type),
  }),
  component: lazyRouteComponent(() => import("./events/EventTab.tsx"), "EventTab"),
});

const volume = createRoute({
  getParentRoute: () => session,
  path: "volume",
  validateSearch: (search) => search as Search,
  component: lazyRouteComponent(() => import("./volume/VolumeTab.tsx"), "VolumeTab"),
});

const sandbox = createRoute({
  getParentRoute: () => session,
  path: "sandbox",
  component: lazyRouteComponent(() => import("./sandboxes/SandboxTab.tsx"), "SandboxTab"),
});

/** Who may open a page that belongs to no workspace. Any other page needs a workspace. */
type Audience = "everyone" | "admins";

/** The pages of a workspace that its operators may open, besides those of Sessions. */
const FOR_OPERATORS = ["inbox", "search", "settings/workspace"];

const page = <Path extends string>(path: Path, component: RouteComponent, audience?: Audience) =>
  createRoute({
    getParentRoute: () => member,
    path,
    component,
    staticData: { audience, forOperators: FOR_OPERATORS.includes(path) },
    validateSearch: (search) => search as Search,
    remountDeps: ({ params }) => params,
  });

const pages = [
  page(
    "inbox",
    lazyRouteComponent(() => import("./inbox/InboxPage.tsx"), "InboxPage"),
  ),
  page(
    "search",
    lazyRouteComponent(() => import("./search/SearchPage.tsx"), "SearchPage"),
  ),
  page(
    "agents",
    lazyRouteComponent(() => import("./agents/AgentListPage.tsx"), "AgentListPage"),
  ),
  page(
    "agents/new",
    lazyRouteComponent(() => import("./agents/AgentListPage.tsx"), "NewAgentPage"),
  ),
  page(
    "agents/$agentId",
    lazyRouteComponent(() => import("./agents/EditorPage.tsx"), "EditorPage"),
  ),
  page(
    "agents/$agentId/versions",
    lazyRouteComponent(() => import("./agents/VersionPages.tsx"), "VersionListPage"),
  ),
  page(
    "agents/$agentId/versions/$version",
    lazyRouteComponent(() => import("./agents/VersionPages.tsx"), "VersionPage"),
  ),
  page(
    "vaults",
    lazyRouteComponent(() => import("./vaults/VaultListPage.tsx"), "VaultListPage"),
  ),
  page(
    "vaults/$vaultId",
    lazyRouteComponent(() => import("./vaults/VaultPage.tsx"), "VaultPage"),
  ),
  page(
    "skills",
    lazyRouteComponent(() => import("./packages/ListPages.tsx"), "SkillListPage"),
  ),
  page(
    "skills/$id",
    lazyRouteComponent(() => import("./packages/SkillPage.tsx"), "SkillPage"),
  ),
  page(
    "functions",
    lazyRouteComponent(() => import("./packages/ListPages.tsx"), "FunctionListPage"),
  ),
  page(
    "functions/$id",
    lazyRouteComponent(() => import("./packages/FunctionPage.tsx"), "FunctionPage"),
  ),
  page(
    "functions/platform/$name",
    lazyRouteComponent(() => import("./packages/FunctionPage.tsx"), "PlatformPackagePage"),
  ),
  page(
    "oauth/callback",
    lazyRouteComponent(() => import("./oauth/OAuthCallbackPage.tsx"), "OAuthCallbackPage"),
  ),
  page(
    "usage",
    lazyRouteComponent(() => import("./usage/UsagePage.tsx"), "UsagePage"),
  ),
  page(
    "settings/workspace",
    lazyRouteComponent(() => import("./people/WorkspacePage.tsx"), "WorkspacePage"),
  ),
  page(
    "settings/providers",
    lazyRouteComponent(() => import("./providers/ProvidersPage.tsx"), "ProvidersPage"),
  ),
  page(
    "settings/api-keys",
    lazyRouteComponent(() => import("./keys/ApiKeysPage.tsx"), "ApiKeysPage"),
  ),
  page(
    "settings/origins",
    lazyRouteComponent(() => import("./origins/OriginsPage.tsx"), "OriginsPage"),
  ),
  page(
    "settings/oauth-clients",
    lazyRouteComponent(() => import("./oauth/OAuthClientsPage.tsx"), "OAuthClientsPage"),
  ),
  page(
    "settings/webhooks",
    lazyRouteComponent(() => import("./webhooks/WebhooksPage.tsx"), "WebhooksPage"),
  ),
  page(
    "settings/webhooks/$webhookId",
    lazyRouteComponent(() => import("./webhooks/DeliveriesPage.tsx"), "DeliveriesPage"),
  ),
  page(
    "settings/organization",
    lazyRouteComponent(() => import("./people/OrganizationPage.tsx"), "OrganizationPage"),
    "admins",
  ),
  page(
    "settings/members",
    lazyRouteComponent(() => import("./people/MembersPage.tsx"), "MembersPage"),
    "everyone",
  ),
  page(
    "settings/workspaces",
    lazyRouteComponent(() => import("./people/WorkspacesPage.tsx"), "WorkspacesPage"),
    "admins",
  ),
  page(
    "settings/rates",
    lazyRouteComponent(() => import("./usage/RatesPage.tsx"), "RatesPage"),
    "admins",
  ),
  page(
    "settings/audit",
    lazyRouteComponent(() => import("./audit/AuditPage.tsx"), "AuditPage"),
    "admins",
  ),
  page(
    "settings/account",
    lazyRouteComponent(() => import("./people/AccountPage.tsx"), "AccountPage"),
    "everyone",
  ),
  page(
    "settings/workspaces/$workspaceId",
    lazyRouteComponent(() => import("./people/WorkspacePage.tsx"), "OverseenWorkspacePage"),
    "admins",
  ),
] as const;

export const router = createRouter({
  routeTree: root.addChildren([
    setup,
    join,
    reset,
    signIn,
    member.addChildren([
      home,
      sessions,
      newSession,
      session.addChildren([conversation, comparison, events, volume, sandbox]),
      ...pages,
      page("$", MissingPage, "everyone"),
    ]),
  ]),
  parseSearch,
  stringifySearch,
  defaultPreload: "intent",
  defaultPendingComponent: Loading,
  defaultPendingMinMs: 0,
  defaultErrorComponent: BrokenPage,
});

login.onLapse(() => void router.invalidate());

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
  interface StaticDataRouteOption {
    audience?: Audience;
    forOperators?: boolean;
  }
}
