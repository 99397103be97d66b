import { queryOptions, useQuery } from "@tanstack/react-query";
import { api, body, inWorkspace } from "../api/client.ts";
import { allPages, usePages } from "../api/paging.ts";
import type { Schemas } from "../api/types.ts";
import { useWorkspace } from "../shell/workspace.ts";

export type Vault = Schemas["Vault"];
export type Credential = Schemas["CredentialPage"]["items"][number];

export const VAULTS = ["vaults"];

export const ofVault = (id: string) => ({ path: { vault_id: id } });

export const ofCredential = ({ id, vault_id }: Credential) => ({ path: { vault_id, credential_id: id } });

export const vaultQuery = (id: string) =>
  queryOptions({
    queryKey: [...VAULTS, "one", id],
    queryFn: () => body(api.GET("/v1/vaults/{vault_id}", { params: ofVault(id) })),
  });

export const credentialsQuery = (vaultId: string) =>
  queryOptions({
    queryKey: [...VAULTS, "credentials", vaultId],
    queryFn: () =>
      allPages((page) =>
        api.GET("/v1/vaults/{vault_id}/credentials", {
          params: { ...ofVault(vaultId), query: { order: "asc", ...page } },
        }),
      ),
  });

/** The Vault whose external ID is `text`, and then those whose name or ID contains it. */
export function useVaults(text: string) {
  const { id } = useWorkspace();
  const headers = inWorkspace(id);
  const search = text.trim() || undefined;
  const named = usePages([...VAULTS, "named", id, search], (page) =>
    api.GET("/v1/vaults", { params: { query: { search, ...page } }, headers }),
  );
  const { data: exact } = useQuery({
    queryKey: [...VAULTS, "external", id, search],
    queryFn: () => body(api.GET("/v1/vaults", { params: { query: { external_id: search } }, headers })),
    enabled: search !== undefined,
    select: (page) => page.items[0],
  });
  const others = named.data?.filter((vault) => vault.id !== exact?.id);
  return { ...named, data: others && exact ? [exact, ...others] : others };
}
