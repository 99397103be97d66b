import type { Format } from "./queries.ts";

interface Preset {
  name: string;
  format: Format;
  baseUrl: string;
  /** Where a hosted provider issues its keys. */
  keysAt?: string;
}

export const PRESETS = {
  anthropic: {
    name: "Anthropic",
    format: "anthropic",
    baseUrl: "https://api.anthropic.com",
    keysAt: "platform.claude.com",
  },
  openai: {
    name: "OpenAI",
    format: "openai_responses",
    baseUrl: "https://api.openai.com/v1",
    keysAt: "platform.openai.com",
  },
  ollama: { name: "Ollama", format: "openai_chat", baseUrl: "http://localhost:11434/v1" },
  lmStudio: { name: "LM Studio", format: "openai_chat", baseUrl: "http://localhost:1234/v1" },
  other: { name: "", format: "openai_chat", baseUrl: "" },
} satisfies Record<string, Preset>;

export type PresetId = keyof typeof PRESETS;

export const presetOf = (id: PresetId): Preset => PRESETS[id];

export const FORMATS: Record<Format, string> = {
  openai_chat: "OpenAI Chat Completions",
  openai_responses: "OpenAI Responses",
  anthropic: "Anthropic Messages",
};

/** A provider must have a key, and a server that needs none ignores it. */
export const NO_KEY = "none";

/** People paste the URL of the call itself as often as its base. */
export const baseOf = (url: string) =>
  url.trim().replace(/(\/(chat\/completions|responses|messages))?\/*$/, "");
