import type { Format, OwnProvider } from "./queries.ts";

export type Cloud = NonNullable<OwnProvider["cloud"]>;

interface Preset {
  name: string;
  format: Format;
  baseUrl: string;
  /** Where a hosted provider issues its keys. */
  keysAt?: string;
  cloud?: Cloud;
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
  gemini: {
    name: "Gemini",
    format: "openai_chat",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    keysAt: "aistudio.google.com",
  },
  azure: { name: "Azure", format: "openai_responses", baseUrl: "", cloud: "azure" },
  bedrock: { name: "Amazon Bedrock", format: "anthropic", baseUrl: "", cloud: "bedrock" },
  vertex: { name: "Vertex AI", format: "anthropic", baseUrl: "", cloud: "vertex" },
  openRouter: {
    name: "OpenRouter",
    format: "openai_chat",
    baseUrl: "https://openrouter.ai/api/v1",
    keysAt: "openrouter.ai",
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

export const bedrockUrl = (region: string) => `https://bedrock-runtime.${region || "REGION"}.amazonaws.com`;

export function vertexUrl(project: string, location: string): string {
  const isMultiRegion = location === "us" || location === "eu";
  const host =
    location === "global"
      ? "aiplatform"
      : isMultiRegion
        ? `aiplatform.${location}.rep`
        : `${location}-aiplatform`;
  return `https://${host}.googleapis.com/v1/projects/${project || "PROJECT"}/locations/${location}`;
}

const CALLS: Record<string, Format> = {
  "chat/completions": "openai_chat",
  responses: "openai_responses",
  messages: "anthropic",
};
const PARTS = /^([^?]*?)(?:\/(chat\/completions|responses|messages))?\/*(\?.*)?$/s;

/** People paste the URL of the call itself as often as its base. */
export const baseOf = (url: string) => url.trim().replace(PARTS, "$1$3");

export const formatIn = (url: string): Format | undefined => CALLS[url.trim().match(PARTS)?.[2] ?? ""];
