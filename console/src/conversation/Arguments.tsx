import { useMemo } from "react";
import { useTranslation } from "react-i18next";
import { indent, members } from "../log/json.ts";

// What draws nothing, passes for a space or reorders its neighbours. Line feeds, tabs, the space and
// the full-width space of Japanese text are what they appear to be.
const HIDDEN = /((?![\n\t \u3000])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

const codePoint = (character: string) =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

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

/** Every argument in full. Strings read as text, between quotes that show where they end. */
export function Arguments({ json }: { json: string }) {
  const { t } = useTranslation();
  const named = useMemo(() => [...members(json)], [json]);
  if (named.length === 0) return <p className="text-soft">{t("call.noArguments")}</p>;
  return (
    <dl className="verbatim grid gap-x-4 rounded-lg bg-wash px-3 py-2.5 sm:grid-cols-[fit-content(35%)_minmax(0,1fr)] sm:gap-y-1.5">
      {named.map(([name, value]) => {
        const isString = value.startsWith('"');
        return (
          <div key={name} className="not-first:mt-2 sm:contents">
            <dt className="text-soft">
              <Revealed text={name} />
            </dt>
            <dd
              className={
                isString
                  ? `before:text-soft before:content-['"'] after:text-soft after:content-['"']`
                  : "text-accent"
              }
            >
              <Revealed text={isString ? JSON.parse(value) : indent(value)} />
            </dd>
          </div>
        );
      })}
    </dl>
  );
}
