import { type KeyboardEvent, useState } from "react";
import { useTranslation } from "react-i18next";
import { type Group, type Line, totalOf } from "./lines.ts";
import { formatDay } from "./periods.ts";

// Told apart with any colour vision. The last is for the groups that have no colour of their own.
const COLORS = ["#1b9e85", "#e69f00", "#3b7dd8", "#cc79a7", "#d55e00", "#8f8d86"];
const NAMED = COLORS.length - 1;

interface Props {
  title: string;
  /** Shown in place of bars when every day is zero. */
  nothing: string;
  days: string[];
  groups: Group[];
  measure: "cost" | "tokens";
  format: (value: number) => string;
  formatTick?: (value: number) => string;
}

/** The next round number whose half is round too. */
function ceiling(most: number): number {
  const power = 10 ** Math.floor(Math.log10(most));
  return ([1, 2, 3, 4, 6, 8].find((step) => step * power >= most) ?? 10) * power;
}

/** A stacked bar a day. Pointing at a day, or reaching it with the arrow keys, puts its values in the legend. */
export function Chart({ title, nothing, days, groups, measure, format, formatTick = format }: Props) {
  const { t, i18n } = useTranslation();
  const [chosen, choose] = useState<number>();

  const toSeries = (key: string, label: string, lines: Line[], color?: string) => {
    const values = days.map((day) => totalOf(lines.filter((line) => line.day === day))[measure]);
    return { key, label, color, values, total: totalOf(lines)[measure] };
  };
  const others = groups.slice(NAMED).flatMap((group) => group.lines);
  const series = [
    ...groups.slice(0, NAMED).map((group, at) => toSeries(group.key, group.label, group.lines, COLORS[at])),
    toSeries("others", t("usage.others"), others, COLORS[NAMED]),
  ].filter(({ total }) => total > 0);
  const totals = days.map((_, at) => series.reduce((sum, { values }) => sum + (values[at] ?? 0), 0));
  const top = ceiling(Math.max(...totals, 2));
  const last = days.length - 1;
  const dayAt = (at: number) => formatDay(days[at] ?? "", i18n.language);
  const spoken = (at: number) =>
    [
      `${dayAt(at)}: ${format(totals[at] ?? 0)}`,
      ...series.flatMap(({ label, values }) => (values[at] ? [`${label} ${format(values[at])}`] : [])),
    ].join(", ");

  const step = (event: KeyboardEvent) => {
    const from = chosen ?? last;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    choose(Math.min(Math.max(to, 0), last));
  };

  return (
    <figure className="flex min-w-0 flex-col rounded-2xl border bg-card p-4">
      <figcaption className="flex justify-between gap-3 font-semibold">
        {title}
        {chosen !== undefined && (
          <span className="font-normal text-soft tabular-nums">
            {`${dayAt(chosen)} · ${format(totals[chosen] ?? 0)}`}
          </span>
        )}
      </figcaption>
      {series.length === 0 ? (
        <p className="grid min-h-24 flex-1 place-items-center text-soft">{nothing}</p>
      ) : (
        <>
          <div className="mt-5 grid grid-cols-[auto_minmax(0,1fr)] gap-x-2 gap-y-1.5 text-xs text-soft tabular-nums">
            <div aria-hidden className="-my-2 flex flex-col justify-between text-right">
              {[top, top / 2, 0].map((tick) => (
                <span key={tick}>{formatTick(tick)}</span>
              ))}
            </div>
            <div
              role="slider"
              tabIndex={0}
              aria-label={title}
              aria-valuemin={0}
              aria-valuemax={last}
              aria-valuenow={chosen ?? last}
              aria-valuetext={spoken(chosen ?? last)}
              onKeyDown={step}
              onFocus={() => choose((at) => at ?? last)}
              onBlur={() => choose(undefined)}
              onPointerLeave={(event) => event.pointerType === "mouse" && choose(undefined)}
              className="relative flex h-44 border-y before:absolute before:inset-x-0 before:top-1/2 before:border-t before:border-line"
            >
              {days.map((day, at) => (
                <div
                  key={day}
                  onPointerEnter={() => choose(at)}
                  className={`relative flex flex-1 flex-col-reverse items-center ${at === chosen ? "bg-wash" : ""}`}
                >
                  {series.map(({ key, color, values }) => (
                    <div
                      key={key}
                      className="w-3/4 forced-color-adjust-none"
                      style={{ background: color, height: `${((values[at] ?? 0) / top) * 100}%` }}
                    />
                  ))}
                </div>
              ))}
            </div>
            <div aria-hidden className="col-start-2 flex justify-between">
              {[0, Math.round(last / 2), last].map((at) => (
                <span key={at}>{dayAt(at)}</span>
              ))}
            </div>
          </div>
          <ul className="mt-3 flex flex-col gap-1 text-xs">
            {series.map(({ key, label, color, values, total }) => (
              <li key={key} className="flex items-center gap-2">
                <span
                  className="size-2.5 shrink-0 rounded-xs forced-color-adjust-none"
                  style={{ background: color }}
                />
                <span className="truncate">{label}</span>
                <span className="ml-auto text-soft tabular-nums">
                  {format(chosen === undefined ? total : (values[chosen] ?? 0))}
                </span>
              </li>
            ))}
          </ul>
        </>
      )}
    </figure>
  );
}
