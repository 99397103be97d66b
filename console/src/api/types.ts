import type { components } from "./schema.ts";

export type Schemas = components["schemas"];

export type Agent = Schemas["Agent"];
export type Member = Schemas["Member"];
export type Role = Member["role"];
export type Workspace = Schemas["Workspace"];
export type Session = Schemas["Session"];
export type LogEvent = Schemas["EventPage"]["items"][number];
export type Block = Schemas["Message"]["content"][number];
export type Decision = Schemas["Allow"] | Schemas["Deny"];
export type Attachment = Schemas["Attachment"];
export type Question = Schemas["Question"];
export type Answer = Schemas["Answer"];
export type FormReply = Schemas["Submitted"] | Schemas["Declined"];
export type EventOf<Type extends LogEvent["type"]> = Extract<LogEvent, { type: Type }>;

// OpenAPI has no way to describe the frames of an event stream, so these are not generated.
export type Part =
  | { type: "text"; data: { index: number; text: string } }
  | { type: "thinking"; data: { index: number; thinking: string } }
  | { type: "tool_call"; data: { index: number; id: string; name: string; arguments: string } };

export interface Delta {
  run_id: string;
  target: { type: "model_call"; data: { model_call_id: string } };
  n: number;
  seen_seq: number;
  delta: { type: "append"; data: { parts: Part[] } } | { type: "discard" };
}

export interface Output {
  call_id: string;
  text: string;
  /** `text` takes the place of all that came before for this call. */
  replace: boolean;
  truncated: boolean;
}
