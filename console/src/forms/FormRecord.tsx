import { useTranslation } from "react-i18next";
import type { Answer, Question } from "../api/types.ts";
import type { Asked } from "../log/transcript.ts";
import { Asker } from "./Asker.tsx";

/** A form that has closed: what it asked, and what became of it. */
export function FormRecord({ form: { event, resolved } }: { form: Asked }) {
  const { t } = useTranslation();
  const { questions, server } = event.request;
  const resolution = resolved?.resolution;
  const answers = resolution?.type === "submitted" ? resolution.data.answers : [];
  const name = resolved?.resolved_by_name || t("call.anApp");
  return (
    <div className="flex flex-col gap-2.5 border-t p-3.5 whitespace-pre-wrap wrap-anywhere">
      {server && (
        <p className="text-xs font-medium text-soft">
          <Asker server={server} />
        </p>
      )}
      {questions.map((question) => {
        const answer = answers.find(({ question_id }) => question_id === question.id);
        return (
          <div key={question.id}>
            <p dir="auto" className="text-soft">
              {question.prompt}
            </p>
            {answer && <Outcome question={question} outcome={answer.outcome} />}
          </div>
        );
      })}
      <p className="text-xs text-soft">{t(`form.${resolution?.type ?? "voided"}`, { name })}</p>
      {resolution?.type === "declined" && resolution.data.message && (
        <p dir="auto" className="-mt-1.5 font-medium">
          {resolution.data.message}
        </p>
      )}
    </div>
  );
}

function Outcome({ question: { widget }, outcome }: { question: Question; outcome: Answer["outcome"] }) {
  const { t } = useTranslation();
  if (outcome.type !== "answered") {
    return <p className="text-soft">{t(outcome.type === "skipped" ? "form.skipped" : "form.notShown")}</p>;
  }
  const { value } = outcome.data;
  if (widget.type === "custom") return <p className="verbatim">{JSON.stringify(value)}</p>;
  return (
    <p dir="auto" className="font-medium">
      {widget.type === "confirm" ? t(value ? "form.yes" : "form.no") : [value].flat().join("\n")}
    </p>
  );
}
