import { Lexer, type MarkedOptions, type Token } from "marked";

// Ordinary text is read two to five times over.
const READINGS = 12;
const SPARE_CHARACTERS = 60_000;
// React renders nesting by recursion, so a few thousand levels would take the whole page down.
const MAX_DEPTH = 64;
// An underscore inside a word, or a mark before a space, is dismissed without a search.
const OPENING = /^(\*+[^\s*]|_+[^\s_]|~~\S)/;

/**
 * Throws a RangeError once it has read a text too many times over. Each level of nesting reads it again, and
 * so does each mark that is never closed: 20 KB of `*a *a *a` would hold the page for seconds.
 */
export class FrugalLexer extends Lexer {
  #left: number;
  #depth = 0;
  #afterWord = false;

  constructor(options: MarkedOptions, length: number) {
    super(options);
    this.#left = length * READINGS + SPARE_CHARACTERS;
  }

  override blockTokens<Tokens extends Token[]>(source: string, tokens?: Tokens, clipped?: boolean): Tokens {
    return this.#within(source, () => super.blockTokens(source, tokens, clipped) as Tokens);
  }

  override inlineTokens(source: string, tokens?: Token[]): Token[] {
    return this.#within(source, () => super.inlineTokens(source, tokens));
  }

  /** Every other rule has failed on `source`, so its start was taken as this plain text. */
  passOver(source: string, plain: string): void {
    if (OPENING.test(source) && !(source[0] === "_" && this.#afterWord)) this.#read(source);
    this.#afterWord = /[a-z\d]/i.test(plain.slice(-1));
  }

  #within<Tokens>(source: string, lex: () => Tokens): Tokens {
    this.#read(source);
    if (++this.#depth > MAX_DEPTH) throw new RangeError("The text is nested too deeply to read as Markdown");
    const tokens = lex();
    this.#depth--;
    return tokens;
  }

  #read(source: string): void {
    this.#left -= source.length;
    if (this.#left < 0) throw new RangeError("The text is too tangled to read as Markdown");
  }
}
