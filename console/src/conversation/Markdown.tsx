import { cjk } from "@streamdown/cjk";
import { Image } from "lucide-react";
import type { ComponentProps } from "react";
import { useTranslation } from "react-i18next";
// Unlike the package's main entry, "core" shows raw HTML as text.
import { type Components, defaultComponents, type ExtraProps, Streamdown } from "streamdown/core";
import { CopyButton } from "../ui/Button.tsx";
import { closeBold } from "./closeBold.ts";
import "./markdown.css";

const SAFE_ADDRESS = /^(https?:\/\/|mailto:)/i;

function Anchor({ href = "", children }: ComponentProps<"a">) {
  if (!SAFE_ADDRESS.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** Loading an image would send its address, and whatever the model wrote into it, to another site. */
function ImageLink({ src, alt }: ComponentProps<"img">) {
  const { t } = useTranslation();
  return (
    <Anchor href={src}>
      <Image className="mr-1 inline align-[-0.15em]" />
      {alt || t("conversation.image")}
    </Anchor>
  );
}

function CodeBlock({ node }: ExtraProps) {
  const { t } = useTranslation();
  const code = node?.children[0];
  if (code?.type !== "element") return null;
  const text = code.children
    .map((child) => (child.type === "text" ? child.value : ""))
    .join("")
    .replace(/\n$/, "");
  const language = /language-(\S+)/.exec(String(code.properties.className))?.[1];
  return (
    <div className="overflow-hidden rounded-xl border bg-side">
      <div className="flex items-center justify-between border-b pl-4 text-xs text-soft">
        <span>{language}</span>
        <CopyButton label={t("conversation.copyCode")} text={text} />
      </div>
      <pre className="overflow-x-auto px-4 py-3 font-mono text-[0.8125rem] leading-relaxed">{text}</pre>
    </div>
  );
}

function Table({ children }: ComponentProps<"table">) {
  return (
    <div className="overflow-x-auto rounded-xl border">
      <table>{children}</table>
    </div>
  );
}

const COMPONENTS = {
  // Plain elements, which markdown.css styles, in place of the library's own widgets.
  ...Object.fromEntries(Object.keys(defaultComponents).map((tag) => [tag, tag])),
  a: Anchor,
  img: ImageLink,
  pre: CodeBlock,
  table: Table,
} as Components;
// Japanese writes a range as 9~12, so one tilde must not strike text through.
// GFM and the CJK plugin each read tildes, so both are told.
const TILDES = { singleTilde: false };
const PLUGINS = {
  cjk: {
    ...cjk,
    ...TILDES,
    remarkPluginsAfter: cjk.remarkPluginsAfter.map((plugin) => [plugin, TILDES] as typeof plugin),
  },
};
const REPAIRS = {
  linkMode: "text-only" as const,
  katex: false,
  bold: false,
  handlers: [{ name: "closeBold", handle: closeBold }],
};
// The defaults rewrite links and images, which the components above already make harmless.
const NO_PLUGINS: [] = [];

export function Markdown({ text, streaming }: { text: string; streaming: boolean }) {
  return (
    <Streamdown
      className="markdown"
      components={COMPONENTS}
      plugins={PLUGINS}
      rehypePlugins={NO_PLUGINS}
      remend={REPAIRS}
      parseIncompleteMarkdown={streaming}
    >
      {text}
    </Streamdown>
  );
}
