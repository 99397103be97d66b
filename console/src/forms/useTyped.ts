import { useState } from "react";
import type { Entry } from "./entries.ts";

interface Typed {
  entries: Entry[];
  reason: string;
}

const prefix = (sessionId: string) => `roost.form.${sessionId}.`;

/** What has been typed into the form that the event `seq` opened. It survives a reload. */
export function useTyped(sessionId: string, seq: number, first: Entry[]) {
  const key = prefix(sessionId) + seq;
  const [typed, setTyped] = useState<Typed>(
    () => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? { entries: first, reason: "" },
  );
  const change = (fields: Partial<Typed>) => {
    const next = { ...typed, ...fields };
    setTyped(next);
    try {
      sessionStorage.setItem(key, JSON.stringify(next));
    } catch {
      // Answers too large for the browser's storage can still be submitted.
    }
  };
  return [typed, change] as const;
}

export function forgetClosedForms(sessionId: string, open: number[]): void {
  const start = prefix(sessionId);
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(start) && !open.includes(Number(key.slice(start.length))))
      sessionStorage.removeItem(key);
  }
}
