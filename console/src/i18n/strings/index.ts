export * from "./auth.ts";
export * from "./calls.ts";
export * from "./common.ts";
export * from "./conversation.ts";
export * from "./sessions.ts";
export * from "./shell.ts";
