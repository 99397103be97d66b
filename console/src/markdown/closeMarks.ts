import remend from "remend";
import { closeBold } from "../conversation/closeBold.ts";

const REPAIRS = {
  linkMode: "text-only" as const,
  katex: false,
  bold: false,
  htmlTags: false,
  singleTilde: false,
  comparisonOperators: false,
  handlers: [{ name: "closeBold", handle: closeBold }],
};

/** Closes the marks that are open in a text still being written. */
export const closeMarks = (text: string) => remend(text, REPAIRS);
