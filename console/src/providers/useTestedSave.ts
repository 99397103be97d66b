import { useEffect, useState } from "react";
import { api, body, inWorkspace } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { NO_KEY } from "./presets.ts";
import type { Problem, Provider } from "./queries.ts";

const RETEST_MS = 2000;

interface Options {
  /** Absent when the change leaves the connection as it is. */
  trial: Schemas["ProviderTrial"] | undefined;
  save: (once: (content: unknown) => { "Idempotency-Key": string }) => Promise<Provider>;
  onSaved: (provider: Provider) => unknown;
}

/** Saves a provider once its connection works, or when the person insists. */
export function useTestedSave({ trial, save, onSaved }: Options) {
  const headers = inWorkspace(useWorkspace().id);
  const typed = JSON.stringify(trial);
  const [failed, setFailed] = useState<{ typed: string; problem: Problem }>();
  const saving = useAction<Provider>({
    run: (_, once) => save(once),
    refresh: [["providers"], ["provider-models"]],
    onSuccess: onSaved,
  });
  const testing = useAction({
    run: (tried: Schemas["ProviderTrial"]) =>
      body(api.POST("/v1/model-provider-trials", { body: tried, headers })),
    onSuccess: ({ problem }, tried) => {
      setFailed(problem ? { typed: JSON.stringify(tried), problem } : undefined);
      if (!problem && JSON.stringify(tried) === typed) saving.mutate();
    },
  });
  const problem = failed?.typed === typed ? failed?.problem : undefined;
  const awaitsRestart = problem?.code === "needs_allowing";

  const { mutate: test, isPending: isTesting } = testing;
  useEffect(() => {
    if (!awaitsRestart || isTesting) return;
    const timer = setTimeout(() => test(JSON.parse(typed)), RETEST_MS);
    return () => clearTimeout(timer);
  }, [awaitsRestart, isTesting, test, typed]);

  return {
    problem,
    isKeyless: trial?.api_key === NO_KEY,
    mutate: () => (trial ? test(trial) : saving.mutate()),
    saveAnyway: () => saving.mutate(),
    isPending: saving.isPending || (isTesting && !awaitsRestart),
    // The server is expected to be away for a moment.
    error: saving.error ?? (awaitsRestart ? null : testing.error),
  };
}
