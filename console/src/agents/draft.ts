import { useMemo, useSyncExternalStore } from "react";
import { useMe } from "../shell/workspace.ts";
import { parseExactly } from "./exact.ts";
import type { Values } from "./values.ts";

/** Edits that are not published yet, and the number of the version that they began from. */
export interface Draft {
  base: number;
  values: Values;
}

const changes = new EventTarget();
// What the browser's storage had no room for lasts until a reload.
const unsaved = new Map<string, string>();

function subscribe(notify: () => void) {
  const gone = new AbortController();
  changes.addEventListener("change", notify, gone);
  window.addEventListener("storage", notify, gone);
  return () => gone.abort();
}

/** Kept in this browser, for this person. Every tab shows the same one, so none overwrites another's edits. */
export function useDraft(agentId: string) {
  const key = `roost.agent.${useMe().user.id}.${agentId}`;
  const text = useSyncExternalStore(subscribe, () => unsaved.get(key) ?? localStorage.getItem(key));
  const draft = useMemo(() => (text ? parseExactly<Draft>(text) : undefined), [text]);
  const keep = (next: Draft | undefined) => {
    unsaved.delete(key);
    try {
      if (next) localStorage.setItem(key, JSON.stringify(next));
      else localStorage.removeItem(key);
    } catch {
      unsaved.set(key, JSON.stringify(next));
    }
    changes.dispatchEvent(new Event("change"));
  };
  return { draft, keep, isStored: !unsaved.has(key) };
}
