import { queryOptions, useQuery } from "@tanstack/react-query";
import { api, body, ofSession } from "../api/client.ts";
import type { Schemas, Session } from "../api/types.ts";

export type Sandbox = Schemas["Sandbox"];

export const sandboxesKey = (sessionId: string) => ["sandboxes", sessionId];

export const sandboxesQuery = (sessionId: string) =>
  queryOptions({
    queryKey: sandboxesKey(sessionId),
    queryFn: async () =>
      (await body(api.GET("/v1/sessions/{session_id}/sandboxes", { params: ofSession(sessionId) }))).items,
  });

/** A session's agent never changes, and so neither do its grants. */
export function useHasSandbox({ id }: Session): boolean {
  const { data, error } = useQuery({ ...sandboxesQuery(id), staleTime: Number.POSITIVE_INFINITY });
  return data ? data.length > 0 : Boolean(error);
}
