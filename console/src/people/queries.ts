import { queryOptions } from "@tanstack/react-query";
import { api } from "../api/client.ts";
import { allPages } from "../api/paging.ts";
import type { Member } from "../api/types.ts";

export const nameOf = (member: Member) => member.display_name ?? member.primary_email ?? member.user_id;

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

/** What a change of membership outdates. The member may be the reader. */
export const MEMBERSHIP = [["members"], ["workspaces"], ["me"]];
