import { queryOptions } from "@tanstack/react-query";
import { api, body, inWorkspace } from "../api/client.ts";
import { allPages } from "../api/paging.ts";
import type { Schemas } from "../api/types.ts";

export type OwnProvider = Schemas["ByokProvider"];
// The client's types drop a field that can only be null, as a model's `price` is.
type PlatformProvider = Omit<Schemas["PlatformProvider"], "models"> & { models: { model: string }[] };
export type Provider = OwnProvider | PlatformProvider;
export type Format = Provider["format"];
export type Problem = Schemas["ProviderProblem"];

const DOWNLOAD_REFRESH_MS = 700;

export const ofProvider = (id: string) => ({ path: { provider_id: id } });

export const providersQuery = (workspaceId: string) =>
  queryOptions({
    queryKey: ["providers", workspaceId],
    queryFn: () =>
      allPages((page) =>
        api.GET("/v1/model-providers", {
          params: { query: { order: "asc", ...page } },
          headers: inWorkspace(workspaceId),
        }),
      ),
  });

export const modelsQuery = (workspaceId: string, providerId: string) =>
  queryOptions({
    queryKey: ["provider-models", providerId],
    queryFn: () =>
      body(
        api.GET("/v1/model-providers/{provider_id}/models", {
          params: ofProvider(providerId),
          headers: inWorkspace(workspaceId),
        }),
      ),
    // Each fetch is a request to the provider. One who had no models has probably gone to get some.
    staleTime: ({ state }) => (state.data?.models.length ? 60_000 : 0),
  });

export const localModelQuery = queryOptions({
  queryKey: ["local-model"],
  queryFn: () => body(api.GET("/v1/local-model")),
  refetchInterval: ({ state }) => state.data?.state === "downloading" && DOWNLOAD_REFRESH_MS,
});
