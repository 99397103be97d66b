import { Lexer, type MarkedOptions, type Token } from "marked";

// Ordinary text is read two to five times over.
const READINGS = 12;
const SPARE_CHARACTERS = 60_000;
// An underscore inside a word, or a mark before a space, is dismissed without a search.
const OPENING = /^(\*+[^\s*]|_+[^\s_]|~~\S)/;

/**
 * Throws a RangeError once it has read a text too many times over. Each level of nesting reads it again, and
 * so does each mark that is never closed: 20 KB of `*a *a *a` would hold the page for seconds.
 */
export class FrugalLexer extends Lexer {
  #left: number;
  #afterWord = false;

  constructor(options: MarkedOptions, length: number) {
    super(options);
    this.#left = length * READINGS + SPARE_CHARACTERS;
  }

  override blockTokens<Tokens extends Token[]>(source: string, tokens?: Tokens, clipped?: boolean): Tokens {
    this.#read(source);
    return super.blockTokens(source, tokens, clipped) as Tokens;
  }

  override inlineTokens(source: string, tokens?: Token[]): Token[] {
    this.#read(source);
    return super.inlineTokens(source, tokens);
  }

  /** Every other rule has failed on `source`, so its start was taken as this plain text. */
  passOver(source: string, plain: string): void {
    if (OPENING.test(source) && !(source[0] === "_" && this.#afterWord)) this.#read(source);
    this.#afterWord = /[a-z\d]/i.test(plain.slice(-1));
  }

  #read(source: string): void {
    this.#left -= source.length;
    if (this.#left < 0) throw new RangeError("The text is too tangled to read as Markdown");
  }
}
