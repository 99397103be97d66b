import { type QueryKey, useMutation } from "@tanstack/react-query";
import { useRef } from "react";
import { useTranslation } from "react-i18next";
import { explain } from "../ui/Notice.tsx";
import { toast } from "../ui/Toast.tsx";
import { ApiError, hasStatus, mayPass } from "./attempt.ts";
import { newIdempotencyKey } from "./client.ts";
import { queryClient } from "./queries.ts";

/** The header that makes a POST count once, however often the same content is sent after a lost answer. */
type Once = (content: unknown) => { "Idempotency-Key": string };

interface Options<Input, Result> {
  run: (input: Input, once: Once) => Promise<Result>;
  /** The queries that the action outdates, by the start of their keys. */
  refresh?: QueryKey[];
  /** A toast to confirm it. */
  done?: string;
  /** For an action with no form or dialog to show its `error`. */
  toastError?: boolean;
  /** What a refusal means in that toast, by its status, in place of the server's English. */
  refusals?: Record<number, string>;
  onSuccess?: (result: Result, input: Input) => unknown;
}

/** A change on the server. It is pending until the page shows its effect. */
export function useAction<Result, Input = void>(options: Options<Input, Result>) {
  const { t } = useTranslation();
  const unanswered = useRef<{ content: string; key: string }>(undefined);
  const once: Once = (sent) => {
    const content = JSON.stringify(sent);
    if (unanswered.current?.content !== content) unanswered.current = { content, key: newIdempotencyKey() };
    return { "Idempotency-Key": unanswered.current.key };
  };
  return useMutation({
    mutationFn: (input: Input) => options.run(input, once),
    // The cache would otherwise keep a secret that was sent or shown once.
    gcTime: 0,
    onSuccess: async (result, input) => {
      unanswered.current = undefined;
      await Promise.all(
        (options.refresh ?? []).map((queryKey) => queryClient.invalidateQueries({ queryKey })),
      );
      await options.onSuccess?.(result, input);
      if (options.done) toast(options.done);
    },
    onError: (error) => {
      if (!mayPass(error)) unanswered.current = undefined;
      if (!options.toastError) return;
      const { title, detail } = explain(error, t);
      toast((error instanceof ApiError && options.refusals?.[error.status]) || `${title}: ${detail}`);
    },
  });
}

/** For a deletion: an earlier attempt whose answer was lost, or someone else, may have done it already. */
export async function unlessGone<Result>(request: Promise<Result>): Promise<Result | undefined> {
  try {
    return await request;
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  }
}
