import { CircleCheck } from "lucide-react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { ofProvider } from "./queries.ts";

/** Sends a test message. Its outcome holds only while the provider and the settings are those that it used. */
export function useGreeting(providerId: string, greeting: Schemas["NewGreeting"]) {
  const headers = inWorkspace(useWorkspace().id);
  const current = JSON.stringify([providerId, greeting]);
  const greet = useAction({
    run: (_sent: string) =>
      body(
        api.POST("/v1/model-providers/{provider_id}/greetings", {
          params: ofProvider(providerId),
          body: greeting,
          headers,
        }),
      ),
  });
  const isCurrent = greet.variables === current;
  return {
    model: greeting.model,
    send: () => greet.isPending || greet.mutate(current),
    isPending: greet.isPending,
    outcome: isCurrent ? greet.data : undefined,
    error: isCurrent ? greet.error : null,
  };
}

export function GreetingOutcome({ model, outcome, error }: ReturnType<typeof useGreeting>) {
  const { t } = useTranslation();
  if (!outcome) return <ErrorNotice error={error} />;
  if (!outcome.failure) return <Passed text={t("providers.answered", { model })} />;
  return (
    <Notice tone="bad" role="alert" title={t([`failure.${outcome.failure.code}`, "failure.internal"])}>
      <span lang="en" className="text-xs text-soft">
        {outcome.failure.message}
      </span>
    </Notice>
  );
}

export function Passed({ text }: { text: string }) {
  return (
    <p role="status" className="flex gap-2 font-medium wrap-anywhere">
      <CircleCheck className="mt-0.5 text-accent" />
      {text}
    </p>
  );
}
