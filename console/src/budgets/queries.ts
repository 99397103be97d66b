import { queryOptions } from "@tanstack/react-query";
import { api, body, ofSession } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { useIsOrganizationAdmin, useWorkspace } from "../shell/workspace.ts";
import type { Budget } from "./limits.ts";

export interface Owner {
  kind: "session" | "workspace";
  id: string;
}

const SESSION = "/v1/sessions/{session_id}/budget";
const WORKSPACE = "/v1/workspaces/{workspace_id}/budget";
const ofWorkspace = (workspace_id: string) => ({ path: { workspace_id } });

export const budgetQuery = ({ kind, id }: Owner) =>
  queryOptions({
    queryKey: ["budget", kind, id],
    queryFn: async () =>
      (await body(
        kind === "session"
          ? api.GET(SESSION, { params: ofSession(id) })
          : api.GET(WORKSPACE, { params: ofWorkspace(id) }),
      )) as Budget,
    staleTime: 0,
  });

export const setLimits = ({ kind, id }: Owner, limits: Schemas["Limits-Input"]) =>
  kind === "session"
    ? api.PUT(SESSION, { params: ofSession(id), body: limits })
    : api.PUT(WORKSPACE, { params: ofWorkspace(id), body: limits });

export function useMaySetWorkspaceBudget(): boolean {
  const { role } = useWorkspace();
  return useIsOrganizationAdmin() || role === "admin";
}
