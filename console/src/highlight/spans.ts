import type { RootContent } from "hast";
import { createLowlight } from "lowlight";
import { grammarOf } from "./grammars.ts";

/** A piece of code, and the classes that colour it. Joined, the pieces are the code. */
export type Span = [text: string, className: string];

const lowlight = createLowlight();

function flattened(nodes: RootContent[], className: string): Span[] {
  return nodes.flatMap((node): Span[] => {
    if (node.type === "text") return [[node.value, className]];
    if (node.type !== "element") return [];
    return flattened(node.children, (node.properties.className as string[]).join(" "));
  });
}

export async function spansOf(text: string, language: string): Promise<Span[]> {
  const grammar = grammarOf(language);
  if (!grammar) return [[text, ""]];
  if (!lowlight.registered(grammar.name)) lowlight.register(grammar.name, (await grammar.load()).default);
  return flattened(lowlight.highlight(grammar.name, text).children, "");
}
