/** Puts the keyboard at the top of the page's content, where a screen reader then says which page this is. */
export function focusPage(): void {
  const start = document.querySelector<HTMLElement>("main h1") ?? document.querySelector("main");
  start?.setAttribute("tabindex", "-1");
  start?.focus({ preventScroll: true });
}

/** For when what had the focus may be gone, such as the row that a dialog deleted. */
export function catchLostFocus(): void {
  // React Aria has its turn in the first frame.
  requestAnimationFrame(() =>
    requestAnimationFrame(() => document.activeElement === document.body && focusPage()),
  );
}
