import { decodeNamedCharacterReference } from "decode-named-character-reference";
import { Image } from "lucide-react";
import type { MarkedToken, Token } from "marked";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";

const SAFE_ADDRESS = /^(https?:\/\/|mailto:)/i;

const decoded = (text: string) =>
  text.replace(/&(\w+);/g, (written, name) => decodeNamedCharacterReference(name) || written);

function Anchor({ href, children }: { href: string; children: ReactNode }) {
  if (!SAFE_ADDRESS.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** Loading an image would send its address, and whatever the model wrote into it, to another site. */
function ImageLink({ href, alt }: { href: string; alt: string }) {
  const { t } = useTranslation();
  return (
    <Anchor href={href}>
      <Image className="mr-1 inline align-[-0.15em]" />
      {alt || t("conversation.image")}
    </Anchor>
  );
}

type InlineToken = MarkedToken | { type: "footnote"; raw: string; text: string };

function element(token: InlineToken, key: number): ReactNode {
  switch (token.type) {
    case "text":
      return token.tokens ? inline(token.tokens) : decoded(token.text);
    case "escape":
      return token.text;
    case "strong":
    case "em":
    case "del":
      return <token.type key={key}>{inline(token.tokens)}</token.type>;
    case "codespan":
      return <code key={key}>{token.text}</code>;
    case "br":
      return <br key={key} />;
    case "html":
      // HTML stays text, but for <br>, which is the only way to break a line in a table.
      return /^<br ?\/?>$/i.test(token.raw) ? <br key={key} /> : token.raw;
    case "footnote":
      return <sup key={key}>{`[${token.text}]`}</sup>;
    case "checkbox":
      return (
        <input key={key} type="checkbox" checked={token.checked} disabled aria-label={token.raw.trim()} />
      );
    case "link":
      return (
        <Anchor key={key} href={token.autolink ? token.href : decoded(token.href)}>
          {token.autolink ? token.text : inline(token.tokens)}
        </Anchor>
      );
    case "image":
      return <ImageLink key={key} href={decoded(token.href)} alt={decoded(token.text)} />;
    default:
      return token.raw;
  }
}

export const inline = (tokens: Token[]): ReactNode => (tokens as InlineToken[]).map(element);
