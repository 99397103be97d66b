// biome-ignore-all lint/suspicious/noArrayIndexKey: a text only grows, so its parts never move
import type { MarkedToken, Token, Tokens } from "marked";
import { memo } from "react";
import { useTranslation } from "react-i18next";
import { CopyButton } from "../ui/Button.tsx";
import { Code } from "../ui/Code.tsx";
import { inline } from "./Inline.tsx";

export function Blocks({ tokens }: { tokens: Token[] }) {
  return tokens.map((token, index) => <Block key={index} token={token as MarkedToken} />);
}

// A reply is parsed afresh as it grows, but only what reads differently is rendered again.
const sameSource = (before: { token: Token }, after: { token: Token }) =>
  before.token.raw === after.token.raw && before.token.type === after.token.type;

const Block = memo(({ token }: { token: MarkedToken }) => {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{inline(token.tokens)}</p>;
    case "heading": {
      const Heading = `h${token.depth}` as "h1";
      return <Heading>{inline(token.tokens)}</Heading>;
    }
    case "hr":
      return <hr />;
    case "blockquote":
      return (
        <blockquote>
          <Blocks tokens={token.tokens} />
        </blockquote>
      );
    case "list": {
      const items = token.items.map(({ task, tokens }, index) => (
        <li key={index} className={task ? "task" : undefined}>
          <Blocks tokens={tokens} />
        </li>
      ));
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "code":
      return <CodeBlock text={token.text} language={token.lang?.match(/^[^\s:{]+/)?.[0]} />;
    case "table":
      return <Table table={token} />;
    default:
      return inline([token]);
  }
}, sameSource);

function CodeBlock({ text, language }: { text: string; language: string | undefined }) {
  const { t } = useTranslation();
  return (
    <div className="overflow-hidden rounded-xl border bg-side">
      <div className="flex items-center justify-between border-b pl-4 text-xs text-soft">
        <span className="truncate">{language}</span>
        <CopyButton label={t("conversation.copyCode")} text={text} />
      </div>
      <pre
        // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari's keyboard cannot scroll it otherwise
        tabIndex={0}
        className="overflow-x-auto px-4 py-3 font-mono text-[0.8125rem] leading-relaxed -outline-offset-2"
      >
        <Code text={text} language={language} />
      </pre>
    </div>
  );
}

function Table({ table }: { table: Tokens.Table }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari's keyboard cannot scroll it otherwise
    <div tabIndex={0} className="overflow-x-auto rounded-xl border">
      <table>
        <thead>
          <TableRow cells={table.header} />
        </thead>
        <tbody>
          {table.rows.map((cells, index) => (
            <TableRow key={index} cells={cells} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

const sourceOf = (cells: Tokens.TableCell[]) => cells.map(({ align, text }) => `${align} ${text}`).join("\n");

const TableRow = memo(
  ({ cells }: { cells: Tokens.TableCell[] }) => (
    <tr>
      {cells.map(({ header, align, tokens }, index) => {
        const Cell = header ? "th" : "td";
        return (
          <Cell key={index} style={{ textAlign: align ?? undefined }}>
            {inline(tokens)}
          </Cell>
        );
      })}
    </tr>
  ),
  (before, after) => sourceOf(before.cells) === sourceOf(after.cells),
);
