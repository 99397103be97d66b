const NEAR_END_PX = 32;
const GESTURES = ["wheel", "touchmove", "keydown", "pointerdown"];
const GESTURE_MS = 1000;

/** The end, the index of an item that stays at the top, or wherever the reader has left the list. */
type Aim = "end" | number | "free";

interface List {
  box: HTMLElement;
  content: HTMLElement;
  startAt: "start" | "end";
  topOf: (index: number) => number;
  changed: (now: { following: boolean; atEnd: boolean }) => void;
}

/**
 * Keeps a list's place while its rows arrive and are measured, until the reader moves.
 *
 * The virtualizer's own scrolling is not used: it returns to its target for as long as rows keep being
 * measured, and nothing calls it off.
 */
export class Place {
  private readonly list: List;
  private readonly watching = new AbortController();
  private readonly sizes = new ResizeObserver(() => this.resized());
  private aim: Aim;
  private lastTop = 0;
  private lastHeight: number;
  private gestureAt = Number.NEGATIVE_INFINITY;

  constructor(list: List) {
    this.list = list;
    this.aim = list.startAt === "end" ? "end" : "free";
    this.lastHeight = list.box.scrollHeight;
    const options = { passive: true, signal: this.watching.signal };
    list.box.addEventListener("scroll", () => this.scrolled(), options);
    for (const kind of GESTURES) list.box.addEventListener(kind, () => this.gestured(), options);
    this.sizes.observe(list.box);
    this.sizes.observe(list.content);
  }

  close() {
    this.watching.abort();
    this.sizes.disconnect();
  }

  keep(aim: Aim) {
    this.aim = aim;
    if (aim !== "free") this.list.box.scrollTop = this.topFor(aim);
    this.lastTop = this.list.box.scrollTop;
    this.list.changed({ following: aim === "end", atEnd: this.atEnd() });
  }

  /** For items that have been put before all the others. */
  shift(count: number) {
    if (typeof this.aim === "number") this.aim += count;
  }

  private topFor(aim: "end" | number) {
    const last = this.list.box.scrollHeight - this.list.box.clientHeight;
    return aim === "end" ? last : Math.min(last, this.list.topOf(aim));
  }

  private atEnd() {
    return this.topFor("end") - this.list.box.scrollTop < NEAR_END_PX;
  }

  /** A list that starts at its start cannot tell by this: it is also at its end until it has been measured. */
  private restsAtEnd() {
    return this.list.startAt === "end" && this.atEnd();
  }

  private gestured() {
    this.gestureAt = performance.now();
    if (typeof this.aim === "number") this.keep(this.restsAtEnd() ? "end" : "free");
  }

  private resized() {
    this.lastHeight = this.list.box.scrollHeight;
    this.keep(this.aim === "free" && this.restsAtEnd() ? "end" : this.aim);
  }

  private scrolled() {
    const { scrollTop, scrollHeight } = this.list.box;
    // The virtualizer scrolls too, to make up for a row above whose size has turned out different.
    const byReader = scrollHeight === this.lastHeight || performance.now() - this.gestureAt < GESTURE_MS;
    const moved = byReader ? scrollTop - this.lastTop : 0;
    const atEnd = this.atEnd();
    if (typeof this.aim === "number") {
      if (moved && Math.abs(scrollTop - this.topFor(this.aim)) > 1) this.aim = "free";
    } else if (moved > 0 && atEnd) this.aim = "end";
    else if (moved < 0 && !atEnd) this.aim = "free";
    this.lastTop = scrollTop;
    this.list.changed({ following: this.aim === "end", atEnd });
  }
}
