declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

/** Like `JSON.parse`, but a number that it would round, as in a widget's schema, stringifies as it was written. */
export function parseExactly<Value>(json: string): Value {
  return JSON.parse(json, (_, value, context?: { source: string }) =>
    typeof value === "number" && context && `${value}` !== context.source
      ? JSON.rawJSON(context.source)
      : value,
  );
}
