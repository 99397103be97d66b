import { queryOptions } from "@tanstack/react-query";
import { api, body } from "../api/client.ts";
import { allPages } from "../api/paging.ts";
import type { Member, Schemas } from "../api/types.ts";

export const nameOf = (member: Schemas["Actor"]) =>
  member.display_name ?? member.primary_email ?? member.user_id;

// The API orders members by id, which is no order to a reader.
const byName = (members: Member[]) => members.toSorted((a, b) => nameOf(a).localeCompare(nameOf(b)));

export const ofWorkspace = (id: string) => ({ path: { workspace_id: id } });

export const organizationMembersQuery = queryOptions({
  queryKey: ["members", "organization"],
  queryFn: () => allPages((query) => api.GET("/v1/organization/members", { params: { query } })),
  select: byName,
});

export const workspaceMembersQuery = (id: string) =>
  queryOptions({
    queryKey: ["members", id],
    queryFn: () =>
      allPages((query) =>
        api.GET("/v1/workspaces/{workspace_id}/members", { params: { ...ofWorkspace(id), query } }),
      ),
    select: byName,
  });

/** In one workspace, or in all. It is read afresh for each dialog. */
export const accessQuery = (user_id: string, workspace_id: string | undefined) =>
  queryOptions({
    queryKey: ["member-access", user_id, workspace_id],
    queryFn: () =>
      body(
        workspace_id
          ? api.GET("/v1/workspaces/{workspace_id}/members/{user_id}/access", {
              params: { path: { workspace_id, user_id } },
            })
          : api.GET("/v1/organization/members/{user_id}/access", { params: { path: { user_id } } }),
      ),
    gcTime: 0,
  });

/** What a change of membership outdates. The member may be the reader. */
export const MEMBERSHIP = [["members"], ["workspaces"], ["me"]];
