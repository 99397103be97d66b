import type { Answer, Question } from "../api/types.ts";

export const OTHER = "other";

/** What someone has put in for one question. */
export interface Entry {
  /** Options by their positions, since a label can be any text; `OTHER`; or "true" or "false". */
  chosen: string[];
  text: string;
}

export function firstEntry({ widget, default: given }: Question): Entry {
  if (typeof given === "boolean") return { chosen: [String(given)], text: "" };
  if (widget.type === "select" && Array.isArray(given)) {
    const chosen = widget.data.options.flatMap(({ label }, at) => (given.includes(label) ? String(at) : []));
    return { chosen, text: "" };
  }
  return { chosen: [], text: typeof given === "string" ? given : "" };
}

type Lack = "required" | "chooseOne" | "chooseSome";

/** What the entry tells the Agent, or what it lacks. */
export function outcomeOf({ widget, required }: Question, { chosen, text }: Entry): Answer["outcome"] | Lack {
  const given = (value: unknown) => ({ type: "answered" as const, data: { value } });
  const blank = (lack: Lack) => (required ? lack : { type: "skipped" as const });
  switch (widget.type) {
    case "text":
      return text.trim() ? given(text) : blank("required");
    case "confirm":
      return chosen.length > 0 ? given(chosen[0] === "true") : blank("chooseOne");
    case "select": {
      if (chosen.length === 0) return blank(widget.data.multiple ? "chooseSome" : "chooseOne");
      const labels = widget.data.options.flatMap(({ label }, at) =>
        chosen.includes(String(at)) ? label : [],
      );
      if (!chosen.includes(OTHER)) return given(labels);
      return text.trim() ? given([...new Set([...labels, text.trim()])]) : "required";
    }
    default:
      return { type: "unsupported" };
  }
}
