import { ArrowDown } from "lucide-react";
import {
  createContext,
  type ReactElement,
  type Ref,
  use,
  useEffectEvent,
  useImperativeHandle,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { useTranslation } from "react-i18next";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { IconButton } from "./Button.tsx";
import { Place } from "./Place.ts";

const TOP_PADDING_PX = 16;
const MORE_THAN_A_SCREEN = 200;

export interface ScrollListHandle {
  toEnd(): void;
  /** It stays in view until the reader moves, even if it is the last of a growing list. */
  toItem(index: number): void;
  stay(): void;
}

// A row that scrolls out of sight is unmounted, so the list remembers which ones are open.
const OpenRows = createContext({ keys: new Set<string>(), toggled: () => {} });

export function useOpenRow(key: string): [boolean, () => void] {
  const { keys, toggled } = use(OpenRows);
  const [open, setOpen] = useState(keys.has(key));
  const toggle = () => {
    if (open) keys.delete(key);
    else keys.add(key);
    setOpen(!open);
    toggled();
  };
  return [open, toggle];
}

interface Props<Item> {
  label: string;
  items: readonly Item[];
  startAt: "start" | "end";
  /** Earlier items are still to come. They must arrive, alone, in the render that turns this off. */
  lacksStart?: boolean;
  keepMounted?: number[];
  onFollow?: (following: boolean) => void;
  ref?: Ref<ScrollListHandle>;
  children: (item: Item, index: number) => ReactElement;
}

/** A list of any length that follows its own growth, but only while the reader is at its end. */
export function ScrollList<Item>(props: Props<Item>) {
  const { label, items, startAt, lacksStart, keepMounted, onFollow, ref, children } = props;
  const { t } = useTranslation();
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const place = useRef<Place>(null);
  const before = useRef({ lacksStart, length: items.length });
  const shifts = before.current.lacksStart && !lacksStart;
  useLayoutEffect(() => {
    if (shifts) place.current?.shift(items.length - before.current.length);
    before.current = { lacksStart, length: items.length };
  });
  const [away, setAway] = useState(false);
  // The virtualizer starts at the top, whose rows are not worth rendering on the way to the end.
  const [arrived, setArrived] = useState(startAt === "start");
  const skipped = (index: number) =>
    !arrived && index < items.length - MORE_THAN_A_SCREEN && !keepMounted?.includes(index);
  const [openRows] = useState(() => ({
    keys: new Set<string>(),
    // What the reader has just opened must not be scrolled away from under them.
    toggled: () => place.current?.keep("free"),
  }));

  const toEnd = () => place.current?.keep("end");
  useImperativeHandle(ref, () => ({
    toEnd,
    toItem: (index) => place.current?.keep(index),
    stay: () => place.current?.keep("free"),
  }));

  const report = useEffectEvent((following: boolean) => onFollow?.(following));
  useLayoutEffect(() => {
    place.current = new Place({
      box: scroller.current as HTMLElement,
      content: content.current as HTMLElement,
      startAt,
      topOf: (index) => TOP_PADDING_PX + (list.current?.getItemOffset(index) ?? 0),
      changed: ({ following, atEnd }) => {
        setAway(!following && !atEnd);
        report(following);
      },
    });
    return () => place.current?.close();
  }, [startAt]);

  return (
    <div className="relative min-h-0 flex-1 overflow-hidden">
      <section
        ref={scroller}
        aria-label={label}
        onScroll={() => setArrived(true)}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari's keyboard cannot scroll it otherwise
        tabIndex={0}
        className="h-full overflow-y-auto -outline-offset-2 [overflow-anchor:none] [scrollbar-gutter:stable_both-edges]"
      >
        {/* The virtualizer ignores clicks during a scroll, and following a reply is one long scroll. */}
        <div ref={content} className="pb-6 *:pointer-events-auto!" style={{ paddingTop: TOP_PADDING_PX }}>
          <OpenRows value={openRows}>
            <Virtualizer
              ref={list}
              scrollRef={scroller}
              data={items}
              shift={shifts}
              startMargin={TOP_PADDING_PX}
              bufferSize={600}
              keepMounted={keepMounted}
            >
              {(item, index) => (skipped(index) ? <div className="h-10" /> : children(item, index))}
            </Virtualizer>
          </OpenRows>
        </div>
      </section>
      {away && (
        <IconButton
          icon={ArrowDown}
          label={t("common.toLatest")}
          tone="plain"
          onPress={toEnd}
          className="absolute bottom-3 left-1/2 -translate-x-1/2 animate-appear rounded-full! shadow-md"
        />
      )}
    </div>
  );
}
