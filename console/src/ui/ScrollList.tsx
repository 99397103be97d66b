import { ArrowDown } from "lucide-react";
import {
  createContext,
  type ReactElement,
  type Ref,
  use,
  useImperativeHandle,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { useTranslation } from "react-i18next";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { IconButton } from "./Button.tsx";

const NEAR_END_PX = 32;
const TOP_PADDING_PX = 16;
const GESTURES = ["wheel", "touchmove", "keydown", "pointerdown"];
const GESTURE_MS = 1000;
const MORE_THAN_A_SCREEN = 200;

export interface ScrollListHandle {
  toEnd(): void;
  toItem(index: number): void;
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
  ref?: Ref<ScrollListHandle>;
  children: (item: Item, index: number) => ReactElement;
}

/** A list of any length that follows its own growth, but only while the reader is at its end. */
export function ScrollList<Item>(props: Props<Item>) {
  const { label, items, startAt, lacksStart, keepMounted, ref, children } = props;
  const { t } = useTranslation();
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const following = useRef(startAt === "end");
  const lastTop = useRef(0);
  const lackedStart = useRef(lacksStart);
  useLayoutEffect(() => {
    lackedStart.current = lacksStart;
  });
  const [away, setAway] = useState(false);
  // The virtualizer starts at the top, whose rows are not worth rendering on the way to the end.
  const [arrived, setArrived] = useState(startAt === "start");
  const skipped = (index: number) =>
    !arrived && index < items.length - MORE_THAN_A_SCREEN && !keepMounted?.includes(index);
  const [openRows] = useState(() => ({
    keys: new Set<string>(),
    // What the reader has just opened must not be scrolled away from under them.
    toggled: () => {
      following.current = false;
    },
  }));

  const toEnd = () => {
    following.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };
  useImperativeHandle(ref, () => ({
    toEnd,
    toItem: (index) => {
      following.current = false;
      list.current?.scrollToIndex(index, { align: "start" });
    },
  }));

  useLayoutEffect(() => {
    const box = scroller.current as HTMLElement;
    const atEnd = () => box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX;
    let lastHeight = box.scrollHeight;
    let gestureAt = Number.NEGATIVE_INFINITY;
    const gesture = () => {
      gestureAt = performance.now();
    };
    // The virtualizer scrolls up too, to make up for a row above that has turned out smaller.
    const byReader = () => box.scrollHeight === lastHeight || performance.now() - gestureAt < GESTURE_MS;
    const scrolled = () => {
      setArrived(true);
      if (atEnd()) following.current = true;
      else if (box.scrollTop < lastTop.current && byReader()) following.current = false;
      lastTop.current = box.scrollTop;
      setAway(!following.current && !atEnd());
    };
    const resized = new ResizeObserver(() => {
      if (following.current) box.scrollTop = box.scrollHeight;
      // A list that has not been measured yet is always at its end.
      else if (startAt === "end" && atEnd()) following.current = true;
      lastTop.current = box.scrollTop;
      lastHeight = box.scrollHeight;
      setAway(!atEnd());
    });
    box.addEventListener("scroll", scrolled, { passive: true });
    for (const kind of GESTURES) box.addEventListener(kind, gesture, { passive: true });
    resized.observe(box);
    resized.observe(content.current as HTMLElement);
    return () => {
      box.removeEventListener("scroll", scrolled);
      for (const kind of GESTURES) box.removeEventListener(kind, gesture);
      resized.disconnect();
    };
  }, [startAt]);

  return (
    <div className="relative min-h-0 flex-1 overflow-hidden">
      <section
        ref={scroller}
        aria-label={label}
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
              shift={lackedStart.current && !lacksStart}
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
