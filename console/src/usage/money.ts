/** The API counts money in whole units of 1e-8 US dollars. */
const UNITS = 1e8;
const MOST_DOLLARS = 10_000;

/** To the cent, or to two significant digits where cents would show too little. */
export function formatCost(cost: number, language: string): string {
  const small = cost > 0 && cost < UNITS / 10;
  const digits = small ? { maximumSignificantDigits: 2 } : {};
  return (cost / UNITS).toLocaleString(language, { style: "currency", currency: "USD", ...digits });
}

/** Every digit, with no exponent and no symbol. */
export const exactDollars = (cost: number) => (cost / UNITS).toFixed(8).replace(/\.?0+$/, "");

/** What a person typed, full-width digits included. Undefined if it is not a price. */
export function parseDollars(typed: string, most = MOST_DOLLARS): number | undefined {
  const text = typed.normalize("NFKC").trim().replace(/^\$/, "");
  if (!/^(\d+\.?\d{0,8}|\.\d{1,8})$/.test(text) || Number(text) > most) return undefined;
  return Math.round(Number(text) * UNITS);
}
