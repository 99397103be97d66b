const NAME = /^(mcp|skill|sandbox|fn|client|builtin)__(.+?)__(.+)$/s;

type Source = "mcp" | "skill" | "sandbox" | "fn" | "client" | "builtin";

/** Splits `<source>__<grant>__<tool>`. A name of any other form is Roost's own. */
export function parseToolName(name: string): { source: Source; grant?: string; tool: string } {
  const [, source = "builtin", grant, tool = name] = NAME.exec(name) ?? [];
  return { source: source as Source, grant, tool };
}
