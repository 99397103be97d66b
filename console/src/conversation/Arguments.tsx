import { memo } from "react";
import { useTranslation } from "react-i18next";
import { elements, indent, members } from "../log/json.ts";

// What draws nothing, passes for a space or reorders its neighbours. Line feeds, tabs, the space and
// the full-width space of Japanese text are what they appear to be.
const HIDDEN = /((?![\n\t \u3000])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

const codePoint = (character: string) =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** The same JSON for a text field, which would draw nothing for these characters. */
export const withHiddenEscaped = (json: string) =>
  json.replace(new RegExp(HIDDEN, "gu"), (character) =>
    character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );

/** Text in which no character can hide. */
export function Revealed({ text }: { text: string }) {
  const { t } = useTranslation();
  return text.split(HIDDEN).map((piece, index) =>
    index % 2 === 0 ? (
      piece
    ) : (
      // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one text never move
      <mark key={index} title={t("call.hidden")} className="mx-px rounded bg-bad-wash px-1 text-xs text-bad">
        {codePoint(piece)}
      </mark>
    ),
  );
}

/** Every argument in full. */
export function Arguments({ json }: { json: string }) {
  const { t } = useTranslation();
  if (/^\{\s*\}$/.test(json)) return <p className="text-soft">{t("call.noArguments")}</p>;
  return (
    <div className="verbatim rounded-lg bg-wash px-3 py-2.5">
      <Value json={json} />
    </div>
  );
}

// Past these, an outline is too narrow to read or too slow to draw, and the value is shown as indented JSON.
const DEEPEST = 4;
const LONGEST_OUTLINE = 20_000;
const QUOTED = `before:text-soft before:content-['"'] after:text-soft after:content-['"']`;

/** JSON as an outline, with nothing left out. Strings read as text, between quotes that show where they end. */
export const Value = memo(({ json, depth = 0 }: { json: string; depth?: number }) => {
  if (json.startsWith('"')) {
    return (
      <span className={QUOTED}>
        <Revealed text={JSON.parse(json)} />
      </span>
    );
  }
  const outlined = depth === 0 || (depth < DEEPEST && json.length <= LONGEST_OUTLINE);
  const named = outlined && json.startsWith("{") ? [...members(json)] : [];
  const listed = outlined && json.startsWith("[") ? elements(json) : [];
  if (named.length > 0) {
    return (
      <dl className={`flex flex-col gap-1 ${depth > 0 ? "border-l border-edge/40 pl-2.5" : ""}`}>
        {named.map(([name, value]) => (
          <div
            key={name}
            className={`flex gap-x-3 ${/^[[{].{2}/s.test(value) ? "flex-col gap-y-1" : "flex-wrap"}`}
          >
            <dt className="min-w-0 text-soft">
              <Revealed text={name} />
            </dt>
            <dd className="min-w-0">
              <Value json={value} depth={depth + 1} />
            </dd>
          </div>
        ))}
      </dl>
    );
  }
  if (listed.length > 0) {
    return (
      <ol className="grid grid-cols-[auto_minmax(0,1fr)] gap-x-2 gap-y-1.5 [counter-reset:item]">
        {listed.map((value, index) => (
          <li
            // biome-ignore lint/suspicious/noArrayIndexKey: the elements of one value never move
            key={index}
            className="col-span-2 grid grid-cols-subgrid [counter-increment:item] before:text-right before:text-soft before:content-[counter(item)'.']"
          >
            <Value json={value} depth={depth + 1} />
          </li>
        ))}
      </ol>
    );
  }
  return (
    <span className="text-accent">
      <Revealed text={indent(json)} />
    </span>
  );
});

/** Whether a tool's text is a JSON object or array that an outline would show better. */
export function suitsOutline(text: string): boolean {
  if (text.length > LONGEST_OUTLINE || !/^\s*[[{]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
