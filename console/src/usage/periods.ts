const DAY_MS = 86_400_000;

/** "7d" or "30d" up to today, or a month such as "2026-03". */
export type Period = string;

export const RECENT = { "7d": 7, "30d": 30 };

const dayOf = (ms: number) => new Date(ms).toISOString().slice(0, 10);

export const isPeriod = (text: string) =>
  Object.hasOwn(RECENT, text) || /^2\d{3}-(0[1-9]|1[0-2])$/.test(text);

export function lastMonths(count: number): Period[] {
  const now = new Date();
  const month = (ago: number) => dayOf(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - ago)).slice(0, 7);
  return Array.from({ length: count }, (_, ago) => month(ago));
}

function bounds(period: Period): [start: number, end: number] {
  if (period === "7d" || period === "30d") {
    const end = Date.parse(dayOf(Date.now())) + DAY_MS;
    return [end - RECENT[period] * DAY_MS, end];
  }
  const start = new Date(period);
  return [start.getTime(), Date.UTC(start.getUTCFullYear(), start.getUTCMonth() + 1)];
}

/** The period as a report asks for it, and each of its days. */
export function spanOf(period: Period) {
  const [start, end] = bounds(period);
  return {
    starting_at: new Date(start).toISOString(),
    ending_at: new Date(end).toISOString(),
    days: Array.from({ length: (end - start) / DAY_MS }, (_, index) => dayOf(start + index * DAY_MS)),
  };
}

export const formatDay = (day: string, language: string) =>
  new Date(day).toLocaleDateString(language, { month: "short", day: "numeric", timeZone: "UTC" });

export const formatMonth = (month: Period, language: string) =>
  new Date(month).toLocaleDateString(language, { year: "numeric", month: "long", timeZone: "UTC" });
