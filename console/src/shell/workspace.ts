import { useSuspenseQuery } from "@tanstack/react-query";
import { createContext, use, useEffect } from "react";
import { meQuery } from "../api/queries.ts";
import type { Workspace } from "../api/types.ts";

export const WorkspaceContext = createContext<{ workspace?: Workspace; choose: (id: string) => void }>({
  choose: () => {},
});

export function useWorkspace(): Workspace {
  const { workspace } = use(WorkspaceContext);
  if (!workspace) throw new Error("Only a page inside a workspace has one");
  return workspace;
}

/** Switches to the workspace that holds what a link has opened. */
export function useFollowWorkspace(id: string | undefined): void {
  const { choose } = use(WorkspaceContext);
  useEffect(() => {
    if (id) choose(id);
  }, [id, choose]);
}

export const useMe = () => useSuspenseQuery(meQuery).data;

export const useIsOrganizationAdmin = () => useMe().role === "admin";

/** An operator reads and answers Sessions. Nothing else is offered to them, since the API would refuse it. */
export const useIsOperator = () => use(WorkspaceContext).workspace?.role === "operator";
