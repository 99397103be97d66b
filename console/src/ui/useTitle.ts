import { useEffect } from "react";

let page: string | undefined;
// On a phone, the drawer is a second sidebar, and closing it must not take the first one's count away.
const counts: number[] = [];

function show(): void {
  const count = counts.at(-1);
  document.title = `${count ? `(${count}) ` : ""}${page ? `${page} · ` : ""}Roost`;
}

export function useTitle(title: string): void {
  useEffect(() => {
    page = title;
    show();
    return () => {
      page = undefined;
      show();
    };
  }, [title]);
}

/** Puts a number other than zero before the title of whichever page is open. */
export function useTitleCount(count: number): void {
  useEffect(() => {
    counts.push(count);
    show();
    return () => {
      counts.splice(counts.indexOf(count), 1);
      show();
    };
  }, [count]);
}
