import { queryOptions } from "@tanstack/react-query";
import { api, body, inWorkspace } from "../api/client.ts";
import { allPages } from "../api/paging.ts";
import type { Schemas } from "../api/types.ts";
import { KINDS, type Kind, PACKAGES } from "../packages/kinds.ts";
import { parseExactly } from "./exact.ts";
import { tidy, type Values, type Version } from "./values.ts";

const REFRESH_MS = 15_000;

export const AGENTS = ["agents"];

export const ofAgent = (agent_id: string) => ({ path: { agent_id } });

export const agentQuery = (id: string) =>
  queryOptions({
    queryKey: [...AGENTS, "one", id],
    queryFn: () => body(api.GET("/v1/agents/{agent_id}", { params: ofAgent(id) })),
    refetchInterval: REFRESH_MS,
  });

/** Version 0 is the null before the first. */
export const versionQuery = (agent_id: string, version: number) =>
  queryOptions({
    queryKey: ["agent-version", agent_id, version],
    queryFn: async () => {
      if (version === 0) return null;
      const options = { params: { path: { agent_id, version } }, parseAs: "text" } as const;
      return parseExactly<Version>(await body(api.GET("/v1/agents/{agent_id}/versions/{version}", options)));
    },
    staleTime: Infinity,
  });

export function publish(
  agentId: string,
  values: Values,
  basedOn: number,
  once: (content: unknown) => Record<string, string>,
) {
  const version = { ...tidy(values), based_on_version: basedOn } as Schemas["NewVersion"];
  return body(
    api.POST("/v1/agents/{agent_id}/versions", {
      params: ofAgent(agentId),
      body: version,
      headers: once(version),
    }),
  );
}

export const grantOptionsQuery = (workspaceId: string) =>
  queryOptions({
    queryKey: ["grant-options", workspaceId],
    queryFn: () => body(api.GET("/v1/grant-options", { headers: inWorkspace(workspaceId) })),
    staleTime: 60_000,
  });

export const packagesQuery = (kind: Kind, workspaceId: string) =>
  queryOptions({
    queryKey: [...PACKAGES, kind, "all", workspaceId],
    queryFn: () => allPages((page) => KINDS[kind].list(workspaceId, page)),
  });
