export const MAX_ORIGINS = 32;

/** The distinct entries of a pasted list. Full-width letters and spaces count as plain ones. */
export function entriesOf(text: string): string[] {
  const written = text.normalize("NFKC").match(/[^\s,、]+/g) ?? [];
  return [...new Set(written.map((entry) => originOf(entry) ?? entry))];
}

/** As a browser would send it. Undefined for a URL with a path too, since all of its site would be allowed. */
export function originOf(entry: string): string | undefined {
  if (entry === "*") return entry;
  if (!/^https?:\/\/[^*]+$/i.test(entry) || !URL.canParse(entry)) return undefined;
  const { origin, href } = new URL(entry);
  return href === `${origin}/` ? origin : undefined;
}
