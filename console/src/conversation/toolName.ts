const NAME = /^(mcp|skill|sandbox|fn|client|builtin)__(.+?)__(.+)$/s;

type Source = "mcp" | "skill" | "sandbox" | "fn" | "client" | "builtin";

export interface ToolName {
  source: Source;
  grant?: string;
  tool: string;
}

/** Splits `<source>__<grant>__<tool>`. A name of any other form is Roost's own. */
export function parseToolName(name: string): ToolName {
  const [, source = "builtin", grant, tool = name] = NAME.exec(name) ?? [];
  return { source: source as Source, grant, tool };
}

/** The same for an approval or an allowance, whose `server` is `<source>:<grant>`. */
export const toolOf = ({ server, tool }: { server: string; tool: string }): ToolName => ({
  ...parseToolName(`${server.replace(":", "__")}__${tool}`),
  tool,
});
