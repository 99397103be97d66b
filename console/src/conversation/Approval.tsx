import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api } from "../api/client.ts";
import type { Decision, EventOf } from "../api/types.ts";
import { inJapanese } from "../i18n/refusals.ts";
import { Button } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { toast } from "../ui/Toast.tsx";
import { Revealed } from "./Arguments.tsx";
import { EditArguments } from "./EditArguments.tsx";

interface Props {
  sessionId: string;
  asked: EventOf<"approval_requested">;
  /** The arguments, as the server wrote them. */
  json: string;
  onDecided?: (decision: Decision["decision"] | "edited") => void;
}

type Step = "deny" | "edit" | "session";

const LESSER = "px-2! text-xs";

export function Approval({ sessionId, asked, json, onDecided }: Props) {
  const { t } = useTranslation();
  const { tool } = asked;
  const [step, setStep] = useState<Step>();
  const [reason, setReason] = useState("");
  const decide = useMutation({
    mutationFn: ({ edited, ...decision }: Decision & { edited?: string }) =>
      api.POST("/v1/sessions/{session_id}/approvals/{call_id}", {
        params: { path: { session_id: sessionId, call_id: asked.call_id } },
        body: decision,
        // Edited arguments go as they were typed: parsing them here would round their numbers.
        ...(edited && { bodySerializer: () => `{"decision":"allow","arguments":${edited}}` }),
      }),
    onSuccess: (_, { decision, edited }) => onDecided?.(edited ? "edited" : decision),
    // The card is about to give way to the other decision, and would take a notice with it.
    onError: (error) => hasStatus(error, 409) && toast(t("approval.settled")),
  });
  const sent = decide.isPending || decide.isSuccess ? decide.variables.decision : undefined;
  const goTo = (next?: Step) => {
    if (decide.isError) decide.reset();
    setStep(next);
  };
  const progress = { error: decide.error, isPending: Boolean(sent) };
  return (
    <>
      <Condition asked={asked} />
      <ErrorNotice error={!step && decide.error} />
      <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-1">
        <div className="flex gap-2 *:flex-1 max-sm:w-full sm:*:min-w-24 sm:*:flex-none">
          <Button
            tone="primary"
            isPending={sent === "allow"}
            isDisabled={sent === "deny"}
            // The second click of a double click may land on the next call, which has moved into this place.
            onClick={(event) =>
              sent || (event.nativeEvent as MouseEvent).detail > 1 || decide.mutate({ decision: "allow" })
            }
          >
            {t("approval.allow")}
          </Button>
          <Button isDisabled={sent === "allow"} onPress={() => goTo("deny")}>
            {t("approval.deny")}
          </Button>
        </div>
        <div className="-mx-2 flex flex-wrap">
          <Button tone="quiet" className={LESSER} isDisabled={Boolean(sent)} onPress={() => goTo("edit")}>
            {t("approval.edit")}
          </Button>
          <Button tone="quiet" className={LESSER} isDisabled={Boolean(sent)} onPress={() => goTo("session")}>
            {t("approval.forSession")}
          </Button>
        </div>
      </div>
      {step === "deny" && (
        <FormDialog
          title={t("approval.denyTitle", { tool })}
          confirm={t("approval.confirmDeny")}
          action={{
            ...progress,
            mutate: () => decide.mutate({ decision: "deny", message: reason.trim() || undefined }),
          }}
          onClose={() => goTo()}
        >
          <Field
            label={t("approval.reason")}
            hint={t("approval.reasonHint")}
            autoComplete="off"
            autoFocus
            value={reason}
            onChange={setReason}
          />
        </FormDialog>
      )}
      {step === "edit" && (
        <EditArguments
          tool={tool}
          json={json}
          {...progress}
          onEdit={() => decide.isError && decide.reset()}
          onAllow={(edited) => decide.mutate({ decision: "allow", edited })}
          onClose={() => goTo()}
        />
      )}
      {step === "session" && (
        <FormDialog
          title={t("approval.forSessionTitle", { tool })}
          confirm={t("approval.confirmForSession")}
          action={{ ...progress, mutate: () => decide.mutate({ decision: "allow", scope: "session" }) }}
          onClose={() => goTo()}
        >
          <Notice tone="wait" title={t("approval.whateverArguments")} />
          <p className="-mt-1 leading-relaxed text-soft">{t("approval.forSessionHint")}</p>
        </FormDialog>
      )}
    </>
  );
}

/** Why a call asks, where its rule does not always. */
export function Condition({ asked: { condition, condition_error } }: Pick<Props, "asked">) {
  const { t, i18n } = useTranslation();
  if (!condition) return null;
  return (
    <div className="flex flex-col gap-1">
      <p className="text-xs font-medium text-soft">
        {t(condition_error ? "approval.conditionFailed" : "approval.conditionMet")}
      </p>
      <code className="verbatim">
        <Revealed text={condition} />
      </code>
      {condition_error && (
        <p className="text-xs text-bad wrap-anywhere">
          {i18n.language === "ja" ? inJapanese(condition_error) : condition_error}
        </p>
      )}
    </div>
  );
}
