import type { Schemas } from "../api/types.ts";

export type Item = Schemas["InboxItem"] & {
  key: string;
  /** An approval's arguments, as the server wrote them. */
  json: string;
};

export interface Listing {
  items: Item[];
  total: number;
  /** No page comes after these items. */
  whole: boolean;
}

export interface Slot {
  item: Item;
  waits: boolean;
}

export const tidy = ({ items }: Listing): Slot[] => items.map((item) => ({ item, waits: true }));

const deadline = (item: Item) => Date.parse(item.event.expires_at);

/** Brings the list up to date and moves nothing: what is settled keeps its place, and what is new goes last. */
export function inPlace(shown: Slot[], listing: Listing): Slot[] {
  const listed = new Map(listing.items.map((item) => [item.key, item]));
  const last = listing.items.at(-1);
  // Something more urgent may have pushed it onto a page that was not read.
  const isBeyond = (item: Item) => !listing.whole && last !== undefined && deadline(item) >= deadline(last);
  const known = new Set(shown.map(({ item }) => item.key));
  return [
    ...shown.map(({ item, waits }) => ({ item, waits: listed.has(item.key) || (waits && isBeyond(item)) })),
    ...tidy(listing).filter(({ item }) => !known.has(item.key)),
  ];
}
