import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api } from "../api/client.ts";
import type { Decision } from "../api/types.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { Button } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { toast } from "../ui/Toast.tsx";

function useDecision(callId: string, decision: Decision) {
  const { t } = useTranslation();
  const path = { session_id: useSessionId(), call_id: callId };
  return useMutation({
    mutationFn: () =>
      api.POST("/v1/sessions/{session_id}/approvals/{call_id}", { params: { path }, body: decision }),
    // The card is about to give way to the other decision, and would take a notice with it.
    onError: (error) => hasStatus(error, 409) && toast(t("approval.settled")),
  });
}

export function Approval({ callId, tool }: { callId: string; tool: string }) {
  const { t } = useTranslation();
  const [denying, setDenying] = useState(false);
  const [reason, setReason] = useState("");
  const allow = useDecision(callId, { decision: "allow" });
  const deny = useDecision(callId, { decision: "deny", message: reason.trim() || undefined });
  const allowed = allow.isPending || allow.isSuccess;
  const denied = deny.isPending || deny.isSuccess;
  return (
    <>
      <ErrorNotice error={allow.error} />
      <div className="flex gap-2 *:flex-1 sm:*:min-w-24 sm:*:flex-none">
        <Button
          tone="primary"
          isPending={allowed}
          isDisabled={denied}
          // The second click of a double click may land on the next call, which has moved into this place.
          onClick={(event) => allowed || (event.nativeEvent as MouseEvent).detail > 1 || allow.mutate()}
        >
          {t("approval.allow")}
        </Button>
        <Button isDisabled={allowed} onPress={() => setDenying(true)}>
          {t("approval.deny")}
        </Button>
      </div>
      {denying && (
        <FormDialog
          title={t("approval.denyTitle", { tool })}
          confirm={t("approval.confirmDeny")}
          action={{ mutate: deny.mutate, error: deny.error, isPending: denied }}
          onClose={() => setDenying(false)}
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
    </>
  );
}
