import { Wrench } from "lucide-react";
import { memo } from "react";
import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { Arguments } from "../conversation/Arguments.tsx";
import { Markdown } from "../conversation/Markdown.tsx";
import { ToolTitle } from "../conversation/ToolTitle.tsx";
import { parseToolName } from "../conversation/toolName.ts";
import { Badge } from "../ui/Badge.tsx";

interface Props {
  step: Schemas["ComparedStep"];
  number: number;
  firstToDiffer: boolean;
  firstCallsToDiffer: boolean;
  /** Why the replay has no reply here, if it has none. */
  lacking: "noReply" | "notYet" | "notReached";
}

export const stepId = (number: number) => `step-${number}`;

/** A pair of replies, under the messages that came before them. */
export const Step = memo(({ step, number, firstToDiffer, firstCallsToDiffer, lacking }: Props) => {
  const { t } = useTranslation();
  const name = t("comparison.step", { number });
  const marked = firstToDiffer || firstCallsToDiffer;
  return (
    <section
      id={stepId(number)}
      tabIndex={-1}
      aria-label={name}
      className={`overflow-clip rounded-2xl border bg-card -outline-offset-2 ${marked ? "border-wait-line" : ""}`}
    >
      <div
        className={`flex min-h-10 flex-wrap items-center gap-x-3 gap-y-1 px-4 py-2 ${marked ? "bg-wait-wash" : "bg-side"}`}
      >
        <h2 className="font-semibold">{name}</h2>
        {firstToDiffer && <p className="font-medium text-wait">{t("comparison.first")}</p>}
        {firstCallsToDiffer && !firstToDiffer && (
          <p className="font-medium text-wait">{t("comparison.firstCalls")}</p>
        )}
        {(step.differs || step.replayed) && (
          <span className="ml-auto flex">
            <Badge tone={step.differs ? "wait" : "good"}>{t(`comparison.${step.differs ?? "agrees"}`)}</Badge>
          </span>
        )}
      </div>
      {step.said.map((text, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a step's messages never move
        <article key={index} aria-label={t("conversation.sent")} className="border-t px-4 py-3">
          <p
            dir="auto"
            className="w-fit rounded-2xl bg-accent-wash px-4 py-2 text-body whitespace-pre-wrap wrap-anywhere"
          >
            {text.trim() ? text : t("comparison.onlyFiles")}
          </p>
        </article>
      ))}
      <div className="grid grid-cols-1 border-t @max-xl:divide-y @xl:grid-cols-2 @xl:divide-x">
        <Reply name={t("comparison.original")} reply={step.original} lacking={t("comparison.noReply")} />
        <Reply name={t("comparison.replayed")} reply={step.replayed} lacking={t(`comparison.${lacking}`)} />
      </div>
    </section>
  );
});

function Reply({
  name,
  reply,
  lacking,
}: {
  name: string;
  reply: Schemas["ComparedReply"] | null;
  lacking: string;
}) {
  const { t } = useTranslation();
  return (
    <article aria-label={name} className="flex min-w-0 flex-col gap-2 px-4 py-3">
      <p aria-hidden className="text-xs font-medium text-soft">
        {name}
      </p>
      {!reply && <p className="text-soft">{lacking}</p>}
      {reply?.text.trim() ? (
        <Markdown text={reply.text} streaming={false} />
      ) : (
        reply?.calls.length === 0 && <p className="text-soft">{t("marker.empty")}</p>
      )}
      {reply?.calls.map((call, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a reply's calls never move
        <div key={index} className="flex flex-col gap-2 rounded-xl border p-3">
          <p className="flex flex-wrap items-center gap-x-2.5">
            <Wrench className="text-soft" />
            <ToolTitle {...parseToolName(call.name)} />
          </p>
          <Arguments json={JSON.stringify(call.arguments)} />
        </div>
      ))}
    </article>
  );
}
