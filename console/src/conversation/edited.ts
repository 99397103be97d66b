import { tokens } from "../log/json.ts";

export type Flaw =
  | { kind: "syntax"; detail: string }
  | { kind: "notObject" }
  | { kind: "repeated"; detail: string }
  | { kind: "inexact"; detail: string };

/** Why this text cannot be sent as a call's arguments, or would run as something other than it reads. */
export function flawIn(json: string): Flaw | undefined {
  try {
    JSON.parse(json);
  } catch (error) {
    return { kind: "syntax", detail: (error as Error).message };
  }
  const all = tokens(json);
  if (!all[0]?.startsWith("{")) return { kind: "notObject" };
  const open: Set<string>[] = [];
  for (const [at, token] of all.entries()) {
    if (token === "{") open.push(new Set());
    else if (token === "}") open.pop();
    else if (all[at + 1] === ":") {
      const key: string = JSON.parse(token);
      if (open.at(-1)?.has(key)) return { kind: "repeated", detail: token };
      open.at(-1)?.add(key);
    } else if (isRounded(token)) return { kind: "inexact", detail: token };
  }
}

// The server keeps a whole number as it is, or refuses it. Any other becomes a double.
const isRounded = (token: string) =>
  /^-?\d+[.eE]/.test(token) && significant(token) !== significant(String(Number(token)));

const significant = (number: string) => number.replace(/[eE].*|[-.]/g, "").replace(/^0+|0+$/g, "");
