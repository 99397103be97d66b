import type { Schemas } from "../api/types.ts";

export type Kind = NonNullable<Schemas["ReportRow"]["kind"]>;

const COUNTS = ["cost", "input", "cacheRead", "cacheWrite", "output", "quantity", "estimatedTokens"] as const;
/** `input` includes the two cache counts. `quantity` is milliseconds, bytes or byte-hours, by kind. */
type Counts = Record<(typeof COUNTS)[number], number>;

/** One day's use of one thing by one agent, all of it priced or none of it. */
export interface Line extends Counts {
  day: string;
  workspaceId: string;
  agentId: string;
  agent: Schemas["ReportedAgent"];
  kind: Kind;
  model: string | null;
  priced: boolean;
}

export function linesOf(row: Schemas["ReportRow"]): Line[] {
  const { kind, agent, agent_id: agentId, workspace_id: workspaceId, model = null } = row;
  if (!kind || !agent || !agentId || !workspaceId) throw new Error("The report lacks a dimension");
  const shared = { day: row.starting_at.slice(0, 10), workspaceId, agentId, agent, kind, model };
  return (["rated", "unrated"] as const).flatMap((billing) => {
    const amount = row.usage[kind]?.[billing];
    return amount ? [{ ...shared, priced: billing === "rated", ...countsOf(amount) }] : [];
  });
}

function countsOf(amount: Schemas["UsageAmount"]): Counts {
  const { anthropic, openai_responses: openai } = amount.tokens ?? {};
  const read = anthropic?.cache_read_input_tokens ?? 0;
  const written = anthropic?.cache_creation_input_tokens ?? 0;
  return {
    cost: amount.cost ?? 0,
    input: (anthropic?.input_tokens ?? 0) + read + written + (openai?.input_tokens ?? 0),
    cacheRead: read + (openai?.cached_input_tokens ?? 0),
    cacheWrite: written + (openai?.cache_write_input_tokens ?? 0),
    output: (anthropic?.output_tokens ?? 0) + (openai?.output_tokens ?? 0),
    quantity: amount.duration_ms ?? amount.byte_hours ?? amount.bytes ?? 0,
    estimatedTokens: amount.estimated_tokens ?? 0,
  };
}

export interface Total extends Counts {
  tokens: number;
  unpricedTokens: number;
  anyPriced: boolean;
  anyUnpriced: boolean;
}

export function totalOf(lines: readonly Line[]): Total {
  const total = { ...countsOf({}), unpricedTokens: 0 };
  for (const line of lines) {
    for (const name of COUNTS) total[name] += line[name];
    if (!line.priced) total.unpricedTokens += line.input + line.output;
  }
  return {
    ...total,
    tokens: total.input + total.output,
    anyPriced: lines.some((line) => line.priced),
    anyUnpriced: lines.some((line) => !line.priced),
  };
}

export interface Group extends Total {
  key: string;
  label: string;
  lines: Line[];
}

/** The costliest first. A group takes its label from its latest line. */
export function groupsOf(
  lines: readonly Line[],
  keyOf: (line: Line) => string,
  labelOf: (line: Line) => string,
): Group[] {
  const found = new Map<string, { label: string; lines: Line[] }>();
  for (const line of lines.toReversed()) {
    const group = found.get(keyOf(line)) ?? { label: labelOf(line), lines: [] };
    group.lines.push(line);
    found.set(keyOf(line), group);
  }
  return Array.from(found, ([key, group]) => ({ key, ...group, ...totalOf(group.lines) })).sort(
    (a, b) => b.cost - a.cost || b.tokens - a.tokens,
  );
}
