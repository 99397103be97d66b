import { useSyncExternalStore } from "react";
import { upload } from "../api/transfer.ts";
import { type Place, refreshVolume, urlOf } from "./queries.ts";

// Over HTTP/1.1 a browser has six connections to an origin, and the rest of the console needs some.
const AT_ONCE = 2;
const PAINT_MS = 100;

export interface Upload {
  id: number;
  to: Place;
  file: File;
  state: { is: "waiting" } | { is: "sending"; fraction: number } | { is: "failed"; error: unknown };
  stop: AbortController;
}

export class TooLarge extends Error {}

// Outside any component, so that uploads go on while the person talks to the Agent.
const unfinished = new Set<Upload>();
const listeners = new Set<() => void>();
let view: readonly Upload[] = [];
let paintIsDue = false;
let lastId = 0;
let sending = 0;

export function enqueue(to: Place, file: File, maxBytes: number): void {
  const state: Upload["state"] =
    file.size > maxBytes ? { is: "failed", error: new TooLarge() } : { is: "waiting" };
  unfinished.add({ id: ++lastId, to, file, state, stop: new AbortController() });
  advance();
}

export function retry(each: Upload): void {
  each.state = { is: "waiting" };
  advance();
}

export function dismiss(each: Upload): void {
  each.stop.abort();
  unfinished.delete(each);
  changed();
}

function advance(): void {
  for (const each of unfinished) {
    if (sending >= AT_ONCE) break;
    if (each.state.is === "waiting") void send(each);
  }
  changed();
}

async function send(each: Upload): Promise<void> {
  const onProgress = (fraction: number) => {
    each.state = { is: "sending", fraction };
    changed();
  };
  onProgress(0);
  if (sending++ === 0) addEventListener("beforeunload", askBeforeLeaving);
  try {
    await upload("PUT", urlOf(each.to), each.file, { signal: each.stop.signal, onProgress });
    unfinished.delete(each);
  } catch (error) {
    each.state = { is: "failed", error };
  }
  if (--sending === 0) removeEventListener("beforeunload", askBeforeLeaving);
  advance();
  // While a long queue lasts, the listing's own timer keeps it fresh enough.
  if (sending < AT_ONCE) void refreshVolume(each.to.session_id);
}

const askBeforeLeaving = (event: Event) => event.preventDefault();

function changed(): void {
  if (paintIsDue) return;
  paintIsDue = true;
  setTimeout(() => {
    paintIsDue = false;
    view = [...unfinished];
    for (const listener of listeners) listener();
  }, PAINT_MS);
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export const useUploads = ({ session_id, area }: Place) =>
  useSyncExternalStore(subscribe, () => view).filter(
    ({ to }) => to.session_id === session_id && to.area === area,
  );
