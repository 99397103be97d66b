import {
  createRootRoute,
  createRoute,
  createRouter,
  lazyRouteComponent,
  redirect,
} from "@tanstack/react-router";
import { login } from "./api/login.ts";
import { meQuery, queryClient, workspacesQuery } from "./api/queries.ts";
import { SetupPage } from "./auth/SetupPage.tsx";
import { SignInPage } from "./auth/SignInPage.tsx";
import { NewSessionPage } from "./sessions/NewSessionPage.tsx";
import { SessionListPage } from "./sessions/SessionListPage.tsx";
import { SessionPage } from "./sessions/SessionPage.tsx";
import { BrokenPage, MissingPage } from "./shell/Fallbacks.tsx";
import { Shell } from "./shell/Shell.tsx";
import { Loading } from "./ui/States.tsx";

const text = (value: unknown) => (typeof value === "string" ? value : undefined);

const root = createRootRoute();

const setup = createRoute({ getParentRoute: () => root, path: "setup", component: SetupPage });

const signIn = createRoute({
  getParentRoute: () => root,
  path: "sign-in",
  // Only a path of this console: a link must not be able to send someone elsewhere after signing in.
  validateSearch: (search): { next?: string } => ({ next: text(search.next)?.match(/^\/\w.*/)?.[0] }),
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
  validateSearch: (search): { after?: string; before?: string } => ({
    after: text(search.after),
    before: text(search.before),
  }),
  component: SessionListPage,
});

const newSession = createRoute({
  getParentRoute: () => member,
  path: "sessions/new",
  component: NewSessionPage,
});

const session = createRoute({
  getParentRoute: () => member,
  path: "sessions/$sessionId",
  remountDeps: ({ params }) => params.sessionId,
  component: SessionPage,
});

const conversation = createRoute({
  getParentRoute: () => session,
  path: "/",
  component: lazyRouteComponent(() => import("./conversation/ConversationTab.tsx"), "ConversationTab"),
});

const events = createRoute({
  getParentRoute: () => session,
  path: "events",
  component: lazyRouteComponent(() => import("./events/EventTab.tsx"), "EventTab"),
});

export const router = createRouter({
  routeTree: root.addChildren([
    setup,
    signIn,
    member.addChildren([home, sessions, newSession, session.addChildren([conversation, events])]),
  ]),
  defaultPreload: "intent",
  defaultPendingComponent: Loading,
  defaultPendingMinMs: 0,
  defaultErrorComponent: BrokenPage,
  defaultNotFoundComponent: MissingPage,
});

login.onLapse(() => void router.invalidate());

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}
