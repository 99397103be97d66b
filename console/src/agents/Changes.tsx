import { useQuery } from "@tanstack/react-query";
import { diffLines } from "diff";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { titleOf } from "../packages/kinds.ts";
import { providersQuery } from "../providers/queries.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { type Change, changesBetween, factsOf } from "./facts.ts";
import { packagesQuery } from "./queries.ts";
import type { Values } from "./values.ts";

const CONTEXT_LINES = 2;
const MAX_EDITS = 1000;
const REMOVED = "bg-bad-wash text-bad no-underline";
const ADDED = "bg-accent-wash text-accent no-underline";

/** Puts a config into words. Null is an Agent that has no version yet. */
export function useFacts() {
  const { t } = useTranslation();
  const { id } = useWorkspace();
  const providers = useQuery(providersQuery(id)).data ?? [];
  const skills = useQuery(packagesQuery("skill", id)).data ?? [];
  const functions = useQuery(packagesQuery("function", id)).data ?? [];
  const names = new Map([
    ...providers.map((each) => [each.id, each.display_name] as const),
    ...[...skills, ...functions].map((each) => [each.id, titleOf(each)] as const),
  ]);
  return (values: Values | null) => (values ? factsOf(values, t, (id) => names.get(id) || id) : []);
}

export function Changes({ before, after }: { before: Values | null; after: Values }) {
  const { t } = useTranslation();
  const facts = useFacts();
  const changes = changesBetween(facts(before), facts(after));
  if (changes.length === 0) return <p className="text-soft">{t("agentVersions.same")}</p>;
  return <Groups rows={changes}>{(change) => <Difference {...change} />}</Groups>;
}

export function Settings({ values }: { values: Values }) {
  return <Groups rows={useFacts()(values)}>{(fact) => fact.text}</Groups>;
}

function Groups<Row extends Pick<Change, "key" | "group" | "label">>({
  rows,
  children,
}: {
  rows: Row[];
  children: (row: Row) => ReactNode;
}) {
  return (
    <div className="@container divide-y rounded-2xl border bg-card">
      {[...new Set(rows.map(({ group }) => group))].map((group) => (
        <article key={group} aria-label={group} className="px-4 py-3">
          <h3 className="mb-1 font-semibold wrap-anywhere">{group}</h3>
          <dl>
            {rows
              .filter((row) => row.group === group)
              .map((row) => (
                <div key={row.key} className="grid gap-x-4 py-1 @lg:grid-cols-[13rem_minmax(0,1fr)]">
                  <dt className="text-soft wrap-anywhere">{row.label}</dt>
                  <dd className="whitespace-pre-wrap wrap-anywhere">{children(row)}</dd>
                </div>
              ))}
          </dl>
        </article>
      ))}
    </div>
  );
}

function Difference({ before = "", after = "" }: Change) {
  const ended = (text: string) => text && `${text}\n`;
  const options = { maxEditLength: MAX_EDITS, stripTrailingCr: true };
  const parts = (before !== after && diffLines(ended(before), ended(after), options)) || [
    { value: ended(before), removed: true, added: false },
    { value: ended(after), removed: false, added: true },
  ];
  return (
    <div className="overflow-hidden rounded-md">
      {parts.map(({ value, added, removed }, index) => {
        if (!value) return null;
        const [Tag, sign, style] = added
          ? (["ins", "+", ADDED] as const)
          : removed
            ? (["del", "−", REMOVED] as const)
            : (["div", "", "text-soft"] as const);
        return (
          <Tag
            // biome-ignore lint/suspicious/noArrayIndexKey: the parts have no identity but their order
            key={index}
            data-sign={sign}
            className={`flex px-2 py-0.5 before:w-4 before:shrink-0 before:content-[attr(data-sign)] ${style}`}
          >
            {(added || removed ? value.slice(0, -1) : abridged(value.slice(0, -1))) || " "}
          </Tag>
        );
      })}
    </div>
  );
}

function abridged(unchanged: string): string {
  const lines = unchanged.split("\n");
  if (lines.length <= 2 * CONTEXT_LINES + 1) return unchanged;
  return [...lines.slice(0, CONTEXT_LINES), "⋯", ...lines.slice(-CONTEXT_LINES)].join("\n");
}
