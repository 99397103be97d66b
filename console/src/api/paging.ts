import { type QueryKey, useInfiniteQuery } from "@tanstack/react-query";
import { body } from "./client.ts";

const ROWS_SHOWN = 50;
const LARGEST_PAGE = 200;

type ReadPage<Item> = (query: {
  limit: number;
  after?: string;
}) => Promise<{ data?: { items: Item[]; next_cursor?: string | null } }>;

/** Every item of a list, for the lists that a person chooses from or that a page must sort or add up. */
export async function allPages<Item>(read: ReadPage<Item>): Promise<Item[]> {
  const items: Item[] = [];
  let after: string | undefined;
  do {
    const page = await body(read({ limit: LARGEST_PAGE, after }));
    items.push(...page.items);
    after = page.next_cursor ?? undefined;
  } while (after);
  return items;
}

/** A list that grows a page at a time, as `Table` takes it. No plain query may have the same key. */
export function usePages<Item>(queryKey: QueryKey, read: ReadPage<Item>) {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => body(read({ limit: ROWS_SHOWN, after: pageParam })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
  });
}
