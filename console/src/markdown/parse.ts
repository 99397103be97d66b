import { Marked, type MarkedExtension, type Token, Tokenizer } from "marked";
import cjkEmphasis from "marked-cjk-friendly";
import { FrugalLexer } from "./FrugalLexer.ts";

const CJK_PUNCTUATION = /[、。，．？！：；（）【】「」『』〈〉《》]/;

// A rule that gives `false` leaves the text to the library's own, and `undefined` means no match.
const RULES: MarkedExtension = {
  tokenizer: {
    // HTML starts no block, so the Markdown between two tags is still read.
    html: () => undefined,
    tag(source) {
      const raw = this.rules.inline.tag.exec(source)?.[0];
      return raw
        ? { type: "html", raw, text: raw, block: false, inLink: false, inRawBlock: false }
        : undefined;
    },
    // Japanese writes a range as 9~12, so one tilde must not strike text through.
    del: (source) => (source.startsWith("~~") ? false : undefined),
    // Short rows are filled with empty cells, so 8 KB could ask for two million of them.
    table(source) {
      const [raw = "", , divider = "", rows = ""] = this.rules.block.table.exec(source) ?? [];
      const cells = (divider.match(/-+/g)?.length ?? 0) * rows.split("\n").length;
      if (cells > raw.length) throw new RangeError("The table has more cells than characters");
      return false;
    },
    // Read as the definition of a link, a footnote would vanish.
    def: (source) => (/^ *\[\^/.test(source) ? undefined : false),
    inlineText(source) {
      const text = Tokenizer.prototype.inlineText.call(this, source);
      (this.lexer as FrugalLexer).passOver(source, text?.raw ?? "");
      return text;
    },
    // No space ends an address in Japanese text.
    url(source) {
      const link = Tokenizer.prototype.url.call(this, source);
      const end = link?.raw.search(CJK_PUNCTUATION) ?? -1;
      return end < 0 ? link : Tokenizer.prototype.url.call(this, source.slice(0, end));
    },
  },
  extensions: [
    {
      name: "footnote",
      level: "inline",
      tokenizer(source) {
        const [raw, text] = /^\[\^([\w-]{1,20})\](?!\()/.exec(source) ?? [];
        return raw ? { type: "footnote", raw, text } : undefined;
      },
    },
  ],
};

const { defaults } = new Marked(cjkEmphasis(), RULES);
const lex = (text: string): Token[] => new FrugalLexer(defaults, text.length).lex(text);

/** Completes the last block of a text that is still being written. */
export type Repair = (block: string) => string;

function blocksOf(text: string, repair?: Repair): Token[] {
  const blocks = lex(text);
  const last = blocks.at(-1);
  if (!repair || !last || last.type === "code") return blocks;
  const repaired = repair(last.raw);
  return repaired === last.raw ? blocks : [...blocks.slice(0, -1), ...lex(repaired)];
}

/** Text that is too tangled to parse shows as it was written. */
export function parse(text: string, repair?: Repair): Token[] {
  try {
    return blocksOf(text, repair);
  } catch {
    return [{ type: "paragraph", raw: text, text, tokens: [{ type: "escape", raw: text, text }] }];
  }
}
