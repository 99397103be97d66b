import { useQuery } from "@tanstack/react-query";
import { Outlet, useMatches, useParams } from "@tanstack/react-router";
import { sessionQuery } from "../api/queries.ts";
import { SkipLink, useFocusOnArrival } from "./keyboard.tsx";
import { AdminsOnly, NotForOperators, NoWorkspace } from "./NoAccess.tsx";
import { Sidebar } from "./Sidebar.tsx";
import { useChosenWorkspace } from "./useChosenWorkspace.ts";
import { useFollowWorkspace, useIsOperator, useIsOrganizationAdmin, WorkspaceContext } from "./workspace.ts";

export function Shell() {
  const chosen = useChosenWorkspace();
  useFocusOnArrival();
  return (
    <WorkspaceContext value={chosen}>
      <SkipLink />
      <div className="flex h-dvh">
        <div className="shrink-0 max-md:hidden">
          <Sidebar />
        </div>
        <main className="flex min-w-0 flex-1 flex-col">
          <Content workspaceId={chosen.workspace?.id} />
        </main>
      </div>
    </WorkspaceContext>
  );
}

function Content({ workspaceId }: { workspaceId: string | undefined }) {
  const audience = useMatches({ select: (matches) => matches.at(-1)?.staticData.audience });
  const isAdmin = useIsOrganizationAdmin();
  const forOperators = useMatches({
    select: (matches) => matches.some(({ staticData }) => staticData.forOperators),
  });
  const isOperator = useIsOperator();
  const { sessionId } = useParams({ strict: false });
  const session = useQuery({ ...sessionQuery(sessionId ?? ""), enabled: Boolean(sessionId) });
  useFollowWorkspace(session.data?.workspace_id);

  if (audience === "admins" && !isAdmin) return <AdminsOnly />;
  if (!audience && !workspaceId) return <NoWorkspace />;
  if (!audience && isOperator && !forOperators) return <NotForOperators />;
  // A form begun in one workspace must not be sent to another.
  return <Outlet key={audience || sessionId ? undefined : workspaceId} />;
}
