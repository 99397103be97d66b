// JSON is laid out from its text, never from a parsed value: parsing rounds large integers, turns 1.0
// into 1 and reorders keys, and people must see what the server really sent.
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;

export const tokens = (json: string): string[] => json.match(TOKEN) ?? [];

export function indent(json: string): string {
  let depth = 0;
  const line = () => `\n${"  ".repeat(depth)}`;
  return tokens(json)
    .map((token) => {
      switch (token) {
        case "{":
        case "[":
          depth++;
          return token + line();
        case "}":
        case "]":
          depth--;
          return line() + token;
        case ",":
          return token + line();
        case ":":
          return ": ";
        default:
          return token;
      }
    })
    .join("");
}

/** The keys of a JSON object, in order, each with the text of its value. */
export function members(object: string): Map<string, string> {
  const found = new Map<string, string>();
  let depth = 0;
  let key: string | undefined;
  let start = 0;
  for (const { 0: token, index } of object.matchAll(TOKEN)) {
    if (depth === 1) {
      if (key === undefined) key = JSON.parse(token) as string;
      else if (token === ":") start = index + 1;
      else if (token === "," || token === "}") {
        found.set(key, object.slice(start, index).trim());
        key = undefined;
      }
    }
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
  }
  return found;
}

/** The text of each value of a JSON array. */
export function elements(array: string): string[] {
  const found: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of array.matchAll(TOKEN)) {
    if (depth === 1 && (token === "," || token === "]")) found.push(array.slice(start, index).trim());
    if (token === "{" || token === "[") depth++;
    if (depth === 1 && (token === "[" || token === ",")) start = index + 1;
    if (token === "}" || token === "]") depth--;
  }
  return found;
}
