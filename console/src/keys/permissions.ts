import type { Schemas } from "../api/types.ts";

export type Permission = Schemas["NewApiKey"]["permissions"][number];

// An object, so that the compiler finds a permission that the server has and this list lacks.
export const PERMISSIONS = Object.keys({
  "session.read": true,
  "session.create": true,
  "session.manage": true,
  "agent.read": true,
  "agent.publish": true,
  "agent.delete": true,
  "vault.read": true,
  "vault.manage": true,
  "credential.read": true,
  "credential.manage": true,
  "skill.read": true,
  "skill.manage": true,
  "function.read": true,
  "function.manage": true,
  "model_provider.read": true,
  "model_provider.manage": true,
  "workspace.read": true,
  "usage.read": true,
} satisfies Record<Permission, true>) as Permission[];

export const PRESETS = {
  forSessions: PERMISSIONS.filter((each) => each.startsWith("session.") || each === "agent.read"),
  readOnly: PERMISSIONS.filter((each) => each.endsWith(".read")),
  all: PERMISSIONS,
};
