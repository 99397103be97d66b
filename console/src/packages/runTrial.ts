import { refusal, Unreachable } from "../api/attempt.ts";
import { asMember, inWorkspace } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";

export type Trial = Schemas["Trial"];

/** `arguments` is JSON as it was typed, since parsing it would round large integers. */
type Asked = Omit<Schemas["NewTrial"], "arguments"> & { arguments: string };

/** Not through `api`, which would give up on a slow function and then run it again. */
export function runTrial(workspaceId: string, asked: Asked, signal: AbortSignal): Promise<Trial> {
  const { arguments: typed, ...rest } = asked;
  const body = `{"arguments":${typed},${JSON.stringify(rest).slice(1)}`;
  return asMember(async (token) => {
    const headers = {
      ...inWorkspace(workspaceId),
      "Content-Type": "application/json",
      Authorization: `Bearer ${token}`,
    };
    const response = await fetch("/v1/function-trials", { method: "POST", headers, body, signal }).catch(
      (cause) => {
        throw new Unreachable("No answer", { cause });
      },
    );
    if (!response.ok) throw await refusal(response);
    return response.json();
  });
}
