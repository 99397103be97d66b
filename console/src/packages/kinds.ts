import { queryOptions } from "@tanstack/react-query";
import { BookOpen, SquareFunction } from "lucide-react";
import { api, body, inWorkspace } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";

export type Package = Schemas["Package"];
export type Kind = "skill" | "function";
export type Source = Schemas["NewTrial"]["source"];
type Paging = { limit: number; after?: string; search?: string };

const ofSkill = (id: string) => ({ path: { skill_id: id } });
const ofFunction = (id: string) => ({ path: { function_id: id } });

/** What differs between skills and functions, which share their pages' frames. */
export const KINDS = {
  skill: {
    icon: BookOpen,
    home: "/skills",
    page: "/skills/$id",
    url: "/v1/skills",
    list: (workspaceId: string, query: Paging) =>
      api.GET("/v1/skills", { params: { query }, headers: inWorkspace(workspaceId) }),
    read: (id: string) => api.GET("/v1/skills/{skill_id}", { params: ofSkill(id) }),
    rename: (id: string, display_name: string) =>
      api.PATCH("/v1/skills/{skill_id}", { params: ofSkill(id), body: { display_name } }),
    remove: (id: string) => api.DELETE("/v1/skills/{skill_id}", { params: ofSkill(id) }),
  },
  function: {
    icon: SquareFunction,
    home: "/functions",
    page: "/functions/$id",
    url: "/v1/functions",
    list: (workspaceId: string, query: Paging) =>
      api.GET("/v1/functions", { params: { query }, headers: inWorkspace(workspaceId) }),
    read: (id: string) => api.GET("/v1/functions/{function_id}", { params: ofFunction(id) }),
    rename: (id: string, display_name: string) =>
      api.PATCH("/v1/functions/{function_id}", { params: ofFunction(id), body: { display_name } }),
    remove: (id: string) => api.DELETE("/v1/functions/{function_id}", { params: ofFunction(id) }),
  },
} as const;

export const PACKAGES = ["packages"];

export const titleOf = ({ display_name, name }: Package) => display_name || name;

export const packageQuery = (kind: Kind, id: string) =>
  queryOptions({ queryKey: [...PACKAGES, kind, "one", id], queryFn: () => body(KINDS[kind].read(id)) });

export const skillVersionQuery = (skill_id: string, version: number) =>
  queryOptions({
    queryKey: ["skill-version", skill_id, version],
    queryFn: () =>
      body(api.GET("/v1/skills/{skill_id}/versions/{version}", { params: { path: { skill_id, version } } })),
    staleTime: Infinity,
  });

export const functionVersionQuery = (function_id: string, version: number) =>
  queryOptions({
    queryKey: ["function-version", function_id, version],
    queryFn: () =>
      body(
        api.GET("/v1/functions/{function_id}/versions/{version}", {
          params: { path: { function_id, version } },
        }),
      ),
    staleTime: Infinity,
  });

export const platformQuery = queryOptions({
  queryKey: ["platform-packages"],
  queryFn: async () => (await body(api.GET("/v1/functions/platform"))).packages,
});
