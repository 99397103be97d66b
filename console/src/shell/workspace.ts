import { createContext, use } from "react";

export const WorkspaceContext = createContext<{ id: string; name: string } | undefined>(undefined);

export function useWorkspace() {
  const workspace = use(WorkspaceContext);
  if (!workspace) throw new Error("Only a signed-in page has a workspace");
  return workspace;
}
