/** As exact as a reader cares for: "40 ms", "3.2 sec", "2 min 5 sec", "1 hr 2 min". */
export function formatDuration(ms: number, language: string): string {
  const of = (unit: string, amount: number) =>
    amount.toLocaleString(language, { style: "unit", unit, maximumFractionDigits: 1 });
  const seconds = Math.round(ms / 1000);
  if (ms < 1000) return of("millisecond", ms);
  if (seconds < 60) return of("second", ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${of("minute", minutes)} ${of("second", seconds % 60)}`;
  return `${of("hour", Math.floor(minutes / 60))} ${of("minute", minutes % 60)}`;
}
