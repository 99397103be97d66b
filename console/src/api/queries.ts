import { QueryCache, QueryClient, queryOptions } from "@tanstack/react-query";
import { hasStatus } from "./attempt.ts";
import { anonymous, api, body, inWorkspace, ofSession } from "./client.ts";
import { allPages } from "./paging.ts";
import type { paths } from "./schema.ts";

const REFRESH_MS = 3000;
const HIDDEN_REFRESH_MS = 10_000;
const ACCESS_REFRESH_MS = 15_000;
const ACCESS = ["me", "workspaces"];
const SESSIONS_PER_PAGE = 30;

// The client does the retrying. "always", because a server on this machine answers when it is offline too.
export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    // A refusal may mean that a role or a membership has just changed.
    onError: (error, { queryKey }) => {
      if (!hasStatus(error, 403, 404) || ACCESS.some((key) => key === queryKey[0])) return;
      for (const key of ACCESS)
        void queryClient.invalidateQueries({ queryKey: [key] }, { cancelRefetch: false });
    },
  }),
  defaultOptions: {
    queries: { retry: false, networkMode: "always", staleTime: 1000 },
    mutations: { networkMode: "always" },
  },
});

export const meQuery = queryOptions({
  queryKey: ["me"],
  queryFn: () => body(api.GET("/v1/me")),
  refetchInterval: ACCESS_REFRESH_MS,
});

export const signInMethodsQuery = queryOptions({
  queryKey: ["sign-in-methods"],
  queryFn: () => body(anonymous.GET("/v1/auth/methods")),
});

/** For an administrator of the organization, also the workspaces that they have not joined. */
export const visibleWorkspacesQuery = queryOptions({
  queryKey: ["workspaces"],
  queryFn: () =>
    allPages((page) => api.GET("/v1/workspaces", { params: { query: { order: "asc", ...page } } })),
  // Someone who is in none is waiting to be added.
  refetchInterval: ({ state }) => (state.data?.some(({ role }) => role) ? ACCESS_REFRESH_MS : REFRESH_MS),
});

export const workspacesQuery = queryOptions({
  ...visibleWorkspacesQuery,
  select: (workspaces) => workspaces.filter(({ role }) => role),
});

export const agentsQuery = (workspaceId: string) =>
  queryOptions({
    queryKey: ["agents", workspaceId],
    queryFn: () =>
      allPages((page) =>
        api.GET("/v1/agents", {
          params: { query: { order: "asc", ...page } },
          headers: inWorkspace(workspaceId),
        }),
      ),
    // Someone who is told that there is no Agent goes off to make one, and should find it here.
    refetchInterval: (query) => query.state.data?.length === 0 && REFRESH_MS,
  });

type SessionsWanted = NonNullable<paths["/v1/sessions"]["get"]["parameters"]["query"]>;

// Asked again and again, not streamed: that holds none of a browser's six connections, and costs a turn nothing.
export const newestVersionQuery = (agentId: string) =>
  queryOptions({
    queryKey: ["newest-version", agentId],
    queryFn: () =>
      body(
        api.GET("/v1/agents/{agent_id}/versions", {
          params: { path: { agent_id: agentId }, query: { limit: 1 } },
        }),
      ),
  });

export const sessionsQuery = (workspaceId: string, wanted: SessionsWanted = {}) =>
  queryOptions({
    queryKey: ["sessions", workspaceId, wanted],
    queryFn: () =>
      body(
        api.GET("/v1/sessions", {
          params: { query: { limit: SESSIONS_PER_PAGE, ...wanted } },
          headers: inWorkspace(workspaceId),
        }),
      ),
    refetchInterval: REFRESH_MS,
  });

export const waitingCountQuery = (workspaceId: string) =>
  queryOptions({
    queryKey: ["sessions", workspaceId, "waiting"],
    queryFn: () => body(api.GET("/v1/sessions/waiting-count", { headers: inWorkspace(workspaceId) })),
    refetchInterval: () => (document.hidden ? HIDDEN_REFRESH_MS : REFRESH_MS),
    refetchIntervalInBackground: true,
  });

export const sessionQuery = (id: string) =>
  queryOptions({
    queryKey: ["session", id],
    queryFn: () => body(api.GET("/v1/sessions/{session_id}", { params: ofSession(id) })),
  });

export const imageQuery = (sessionId: string, sha256: string) =>
  queryOptions({
    queryKey: ["image", sessionId, sha256],
    queryFn: () =>
      body(
        api.GET("/v1/sessions/{session_id}/images/{sha256}", {
          params: { path: { session_id: sessionId, sha256 } },
          parseAs: "blob",
        }),
      ),
    staleTime: Number.POSITIVE_INFINITY,
  });

export const refreshSessionLists = () => queryClient.invalidateQueries({ queryKey: ["sessions"] });
