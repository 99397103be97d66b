import type { Line } from "./lines.ts";
import { exactDollars } from "./money.ts";

// A spreadsheet runs what begins as a formula does, and rewrites what it takes for a number, date or truth value.
const FORMULA = /^\s*[=+\-@]|^[\t\r\n]/;
const VALUE = /^[\s$¥€£(.]*\d[\d\s.,:/%)e+\-年月日]*([ap]m)?$|^\s*(true|false)\s*$/i;
const DATE = /^[\d\s,/-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s,/-]*$/i;

export function textCell(text: string): string {
  const plain = text.normalize("NFKC");
  const misread = FORMULA.test(plain) || VALUE.test(plain) || (DATE.test(plain) && /\d/.test(plain));
  return `"${misread ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

const ofTokens = (count: (line: Line) => number) => (line: Line) =>
  line.kind === "llm_tokens" ? count(line) : "";

const COLUMNS: Record<string, (line: Line) => string | number> = {
  day_utc: (line) => line.day,
  workspace_id: (line) => line.workspaceId,
  agent_id: (line) => line.agentId,
  agent: (line) => textCell(line.agent.name ?? ""),
  kind: (line) => line.kind,
  model: (line) => textCell(line.model ?? ""),
  input_tokens: ofTokens((line) => line.input - line.cacheRead - line.cacheWrite),
  cache_read_tokens: ofTokens((line) => line.cacheRead),
  cache_write_tokens: ofTokens((line) => line.cacheWrite),
  output_tokens: ofTokens((line) => line.output),
  duration_ms: (line) => (line.kind.endsWith("_runtime") ? line.quantity : ""),
  byte_hours: (line) => (line.kind === "storage" ? line.quantity : ""),
  bytes: (line) => (line.kind === "volume_write" ? line.quantity : ""),
  billing: (line) => (line.priced ? "rated" : "unrated"),
  cost_usd: (line) => (line.priced ? exactDollars(line.cost) : ""),
  estimated_tokens: ofTokens((line) => line.estimatedTokens),
};

/** With a byte order mark, without which Excel does not read UTF-8. */
export function csvOf(lines: readonly Line[]): string {
  const rows = lines.map((line) => Object.values(COLUMNS).map((cell) => cell(line)));
  return `\uFEFF${[Object.keys(COLUMNS), ...rows].map((row) => `${row.join(",")}\r\n`).join("")}`;
}

export function download(name: string, csv: string): void {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(new Blob([csv], { type: "text/csv;charset=utf-8" }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
