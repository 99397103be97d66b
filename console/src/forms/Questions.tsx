import { type MouseEvent, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api } from "../api/client.ts";
import type { Answer, EventOf, FormReply } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { Button } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { toast } from "../ui/Toast.tsx";
import { type Entry, firstEntry, outcomeOf } from "./entries.ts";
import { QuestionView } from "./QuestionView.tsx";
import { useTyped } from "./useTyped.ts";

// The second click of a double click may land on the next form, which has moved into this place.
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}

interface Props {
  sessionId: string;
  form: EventOf<"input_requested">;
  onReplied: () => void;
}

export function Questions({ sessionId, form, onReplied }: Props) {
  const { t } = useTranslation();
  const { questions, server } = form.request;
  const [{ entries, reason }, change] = useTyped(sessionId, form.seq, questions.map(firstEntry));
  const [faults, setFaults] = useState<(string | undefined)[]>([]);
  const [explaining, setExplaining] = useState(false);
  const list = useRef<HTMLDivElement>(null);

  const showFaults = (found: (string | undefined)[]) => {
    setFaults(found);
    const first = list.current?.children[found.findIndex(Boolean)];
    const input = first?.querySelector<HTMLElement>("textarea, [type=text]") ?? first?.querySelector("input");
    input?.focus({ preventScroll: true });
    requestAnimationFrame(() => first?.scrollIntoView({ block: "nearest" }));
  };

  const reply = useAction({
    run: async (body: FormReply, once) => {
      const path = { session_id: sessionId, call_id: form.call_id };
      try {
        await api.POST("/v1/sessions/{session_id}/inputs/{call_id}", {
          params: { path },
          headers: once(body),
          body,
        });
        onReplied();
        return true;
      } catch (error) {
        // The form is about to close, and would take a notice with it.
        if (hasStatus(error, 409)) toast(t("form.settled"));
        const found = questions.map(({ id }) => faultIn(error, id));
        if (!found.some(Boolean)) throw error;
        showFaults(found.map((fault) => fault && t("form.refused", { fault })));
        return false;
      }
    },
  });
  const sending = reply.isPending || reply.data ? reply.variables?.type : undefined;

  const submit = () => {
    const outcomes = questions.map((question, at) => outcomeOf(question, entries[at] as Entry));
    const lacks = outcomes.map((outcome) =>
      typeof outcome === "string" ? t(`common.${outcome}`) : undefined,
    );
    showFaults(lacks);
    if (lacks.some(Boolean)) return;
    const answers = questions.map(({ id }, at) => ({ question_id: id, outcome: outcomes[at] }) as Answer);
    reply.mutate({ type: "submitted", data: { answers } });
  };
  const decline = (message?: string) => reply.mutate({ type: "declined", data: { message } });

  return (
    <>
      <form
        noValidate
        className="flex min-h-0 flex-col"
        onSubmit={(event) => {
          event.preventDefault();
          if (!sending) submit();
        }}
      >
        <div ref={list} className="relative flex scroll-py-3 flex-col gap-5 overflow-y-auto p-3.5">
          {questions.map((question, at) => (
            <QuestionView
              key={question.id}
              question={question}
              entry={entries[at] as Entry}
              fault={faults[at]}
              onChange={(entry) => {
                change({ entries: entries.map((old, index) => (index === at ? entry : old)) });
                setFaults(faults.map((fault, index) => (index === at ? undefined : fault)));
              }}
            />
          ))}
        </div>
        <div className="flex shrink-0 flex-col gap-2 border-t px-3.5 py-2.5">
          <ErrorNotice error={!explaining && reply.error} />
          <div className="flex flex-wrap gap-x-2" onClickCapture={ignoreSecondClick}>
            <Button
              type="submit"
              tone="primary"
              isPending={sending === "submitted"}
              isDisabled={sending === "declined"}
            >
              {t("form.submit")}
            </Button>
            <Button
              isPending={sending === "declined"}
              isDisabled={sending === "submitted"}
              onPress={() => decline()}
            >
              {t("form.decline")}
            </Button>
            {/* MCP has no place for a reason. */}
            {!server && (
              <Button
                tone="quiet"
                isDisabled={Boolean(sending)}
                className="-mr-2 ml-auto px-2! text-xs"
                onPress={() => setExplaining(true)}
              >
                {t("form.declineWhy")}
              </Button>
            )}
          </div>
        </div>
      </form>
      {explaining && (
        <FormDialog
          title={t("form.declineTitle")}
          confirm={t("form.decline")}
          action={{
            mutate: () => decline(reason.trim() || undefined),
            error: reply.error,
            isPending: Boolean(sending),
          }}
          onClose={() => setExplaining(false)}
        >
          <Field
            label={t("approval.reason")}
            hint={t("form.reasonHint")}
            autoComplete="off"
            autoFocus
            value={reason}
            onChange={(text) => change({ reason: text })}
          />
        </FormDialog>
      )}
    </>
  );
}

/** What the server finds wrong with the answer to this question, if its refusal names it. */
function faultIn(error: unknown, questionId: string): string | undefined {
  const start = `The answer to "${questionId}" `;
  return hasStatus(error, 400) && error.message.startsWith(start)
    ? error.message.slice(start.length)
    : undefined;
}
