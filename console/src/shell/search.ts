import { useNavigate, useSearch } from "@tanstack/react-router";

export type Search = Record<string, string | undefined>;

// The router's own parser reads values as JSON, which would turn a code such as 0123e4 into a number.
export const parseSearch = (query: string): Search => Object.fromEntries(new URLSearchParams(query));

export function stringifySearch(search: Search): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(search)) if (value) query.set(name, value);
  return query.size > 0 ? `?${query}` : "";
}

/** The address's query, and a way to change some of it. An empty value removes its name. */
export function useSearchParams(): [Search, (changes: Search) => void] {
  const navigate = useNavigate();
  const search: Search = useSearch({ strict: false });
  const change = (changes: Search) =>
    void navigate({ to: ".", search: (current: Search) => ({ ...current, ...changes }), replace: true });
  return [search, change];
}
