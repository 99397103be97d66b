import { queryOptions } from "@tanstack/react-query";
import { api, inWorkspace } from "../api/client.ts";
import { allPages } from "../api/paging.ts";
import type { Schemas } from "../api/types.ts";

export type OAuthClient = Schemas["OAuthClient"];

export const oauthClientsQuery = (workspaceId: string) =>
  queryOptions({
    queryKey: ["oauth-clients", workspaceId],
    queryFn: () =>
      allPages((query) =>
        api.GET("/v1/oauth-clients", { params: { query }, headers: inWorkspace(workspaceId) }),
      ),
  });

export const ofClient = (client: OAuthClient) => ({ path: { oauth_client_id: client.id } });
