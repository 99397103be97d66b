// A request holds a whole conversation, so only what is unfolded is parsed and drawn, a part at a time.
import { Fragment, useMemo, useState } from "react";
import { useTranslation } from "react-i18next";
import { Revealed } from "../conversation/Arguments.tsx";
import { elements, members } from "../log/json.ts";
import { Chevron } from "../ui/Chevron.tsx";
import { fileSize } from "../ui/fileSize.ts";

const FIRST_ITEMS = 5;
const LAST_ITEMS = 20;
const MORE_ITEMS = 50;
const FIRST_CHARACTERS = 600;
const MORE_CHARACTERS = 20_000;
const GLIMPSE_CHARACTERS = 120;
// A value starts unfolded if it is small or has few neighbours, and does not lie too deep.
const SMALL = 1000;
const FEW = 8;
const DEEPEST = 7;

const MORE = "rounded py-0.5 text-left font-sans text-xs text-accent hover:underline pointer-coarse:py-2";
const NAME = "min-w-0 text-soft";

export function Children({ json, depth }: { json: string; depth: number }) {
  const { t, i18n } = useTranslation();
  const all = useMemo(
    () =>
      json.startsWith("{")
        ? [...members(json)]
        : elements(json).map((value, at) => [`${at + 1}.`, value] as const),
    [json],
  );
  // The latest turns are the likeliest to be wanted, so it is the middle that is left out.
  const [last, setLast] = useState(LAST_ITEMS);
  const skipped = Math.max(all.length - FIRST_ITEMS - last, 0);
  const unfolds = (name: string, value: string) =>
    depth === 0 ? name !== "tools" : depth < DEEPEST && (all.length <= FEW || value.length <= SMALL);
  return (
    <ul className={`flex flex-col gap-0.5 ${depth > 0 ? "ml-1 border-l border-edge/60 pl-2" : ""}`}>
      {all.toSpliced(FIRST_ITEMS, skipped).map(([name, value], at) => (
        <Fragment key={name}>
          <li>
            {/^[[{]\s*[^\s\]}]/.test(value) ? (
              <Branch name={name} json={value} depth={depth} startsOpen={unfolds(name, value)} />
            ) : (
              <div className="flex flex-wrap gap-x-3">
                <span className={NAME}>{name}</span>
                {value.startsWith('"') ? (
                  <Text name={name} json={value} />
                ) : (
                  <span className="text-accent">{value}</span>
                )}
              </div>
            )}
          </li>
          {at === FIRST_ITEMS - 1 && skipped > 0 && (
            <li>
              <button type="button" className={MORE} onClick={() => setLast(last + MORE_ITEMS)}>
                {t("request.moreItems", { left: skipped.toLocaleString(i18n.language) })}
              </button>
            </li>
          )}
        </Fragment>
      ))}
    </ul>
  );
}

function Branch(props: { name: string; json: string; depth: number; startsOpen: boolean }) {
  const { name, json, depth, startsOpen } = props;
  const [open, setOpen] = useState(startsOpen);
  return (
    <>
      <button
        type="button"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
        className="-ml-1 flex min-h-6 w-full items-center gap-1 rounded text-left text-soft hover:text-ink"
      >
        <Chevron open={open} />
        {name}
        {!open && (
          <span aria-hidden className="ml-2 min-w-0 flex-1 basis-0 truncate text-xs">
            {json.slice(0, GLIMPSE_CHARACTERS)}
          </span>
        )}
      </button>
      {open && <Children json={json} depth={depth + 1} />}
    </>
  );
}

/** Whether it is an image or the like, in the field that one of the providers' formats has for it. */
const isEncoded = (name: string, text: string) =>
  text.length > FIRST_CHARACTERS &&
  (/^(image_url|url|file_data)$/.test(name)
    ? /^data:[\w/+.-]+;base64,/.test(text)
    : name === "data" && !/[^\w+/=]/.test(text));

function Text({ name, json }: { name: string; json: string }) {
  const { t, i18n } = useTranslation();
  const text: string = useMemo(() => JSON.parse(json), [json]);
  const encoded = useMemo(() => isEncoded(name, text), [name, text]);
  const [length, setLength] = useState(FIRST_CHARACTERS);
  if (encoded) {
    return (
      <span className="min-w-0">
        {`${text.slice(0, 32)}… `}
        <span className="font-sans text-xs text-soft">
          {t("request.encoded", { size: fileSize(text.length) })}
        </span>
      </span>
    );
  }
  // Half of a surrogate pair would show as a hidden character.
  const shown = text.length > length ? text.slice(0, length).replace(/[\ud800-\udbff]$/, "") : text;
  const left = text.length - shown.length;
  return (
    <span className="min-w-0">
      <span
        className={`before:text-soft before:content-['"'] after:text-soft ${left ? "after:content-['…']" : `after:content-['"']`}`}
      >
        <Revealed text={shown} />
      </span>
      {left > 0 && (
        <button type="button" className={`${MORE} block`} onClick={() => setLength(length + MORE_CHARACTERS)}>
          {t("request.moreText", { left: left.toLocaleString(i18n.language) })}
        </button>
      )}
    </span>
  );
}
