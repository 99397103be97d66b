import { infiniteQueryOptions, queryOptions, useQuery } from "@tanstack/react-query";
import { api, body, ofSession } from "../api/client.ts";
import { queryClient } from "../api/queries.ts";
import { download } from "../api/transfer.ts";
import type { Schemas, Session } from "../api/types.ts";
import { unlessGone } from "../api/useAction.ts";

const ENTRIES_PER_PAGE = 200;
// Writes through the API, and the expiry of Temporary, log no event to follow.
const REFRESH_MS = 5000;

export type AreaName = Schemas["VolumeStatus"]["areas"][number];
export type Entry = Schemas["VolumeEntry"];

/** A file or a folder in a volume. The area itself has an empty path. */
export interface Place {
  session_id: string;
  area: AreaName;
  path: string;
}

export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const inside = (folder: Place, path: string): Place => ({
  ...folder,
  path: folder.path ? `${folder.path}/${path}` : path,
});

export const urlOf = ({ session_id, area, path }: Place) =>
  `/v1/sessions/${session_id}/volume/${area}/${encodeURIComponent(path)}`;

export const volumeKey = (sessionId: string) => ["volume", sessionId];

export const refreshVolume = (sessionId: string) =>
  queryClient.invalidateQueries({ queryKey: volumeKey(sessionId) });

export const statusQuery = (sessionId: string) =>
  queryOptions({
    queryKey: [...volumeKey(sessionId), "status"],
    queryFn: () => body(api.GET("/v1/sessions/{session_id}/volume", { params: ofSession(sessionId) })),
    refetchInterval: REFRESH_MS,
  });

export const folderQuery = ({ session_id, area, path }: Place) =>
  infiniteQueryOptions({
    queryKey: [...volumeKey(session_id), area, path],
    queryFn: ({ pageParam: after }) =>
      body(
        api.GET("/v1/sessions/{session_id}/volume/{area}", {
          params: {
            path: { session_id, area },
            query: { prefix: path, depth: "children", limit: ENTRIES_PER_PAGE, after },
          },
        }),
      ),
    initialPageParam: "",
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap(({ entries }) => entries.toSorted(foldersFirst)),
    refetchInterval: REFRESH_MS,
  });

const foldersFirst = (a: Entry, b: Entry) => Number(b.kind === "dir") - Number(a.kind === "dir");

/** Only an agent that is granted a function has a volume, and a session's agent never changes. */
export function useHasVolume({ id }: Session): boolean {
  const { data, error } = useQuery({
    queryKey: ["has-volume", id],
    queryFn: async () => {
      const params = { path: { session_id: id, area: "tmp" }, query: { limit: 1 } } as const;
      return Boolean(await unlessGone(api.GET("/v1/sessions/{session_id}/volume/{area}", { params })));
    },
    staleTime: Number.POSITIVE_INFINITY,
  });
  return data ?? Boolean(error);
}

export async function save(file: Place): Promise<void> {
  const link = await body(
    api.GET("/v1/sessions/{session_id}/volume-links/{area}/{path}", { params: { path: file } }),
  );
  download(link, nameOf(file.path));
}
