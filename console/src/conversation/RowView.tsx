import { Clock, GitFork, ScanEye } from "lucide-react";
import { memo } from "react";
import { useTranslation } from "react-i18next";
import type { Row, UserMessage } from "../log/transcript.ts";
import { useShowRequest } from "../request/useShowRequest.ts";
import { OriginalLink } from "../rewind/OriginalLink.tsx";
import { useShowFork } from "../rewind/useShowFork.ts";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { CopyButton, IconButton } from "../ui/Button.tsx";
import { Chevron } from "../ui/Chevron.tsx";
import { Notice } from "../ui/Notice.tsx";
import { useOpenRow } from "../ui/ScrollList.tsx";
import { Time } from "../ui/Time.tsx";
import { Attachments } from "./Attachments.tsx";
import { CallCard } from "./CallCard.tsx";
import { decider } from "./decider.ts";
import { FallbackNote } from "./FallbackNote.tsx";
import { Markdown } from "./Markdown.tsx";
import { RunFailure } from "./RunFailure.tsx";
import { RunUsage } from "./RunUsage.tsx";
import { DIVIDER, Summary } from "./Summary.tsx";

interface Props {
  row: Row;
  /** The Agent wrote nothing more before the next message. */
  last: boolean;
  /** Nothing of the conversation comes after it. */
  latest: boolean;
  /** The address names it. */
  linked: boolean;
}

/** The id of the message that the address names, which can take the focus. */
export const LINKED_MESSAGE = "linked-message";

export const RowView = memo((props: Props) => {
  const { t } = useTranslation();
  const { row, last } = props;
  const copyable = last && row.kind === "text" && !row.streaming;
  // A call has it among its details.
  const reply = row.kind === "call" ? undefined : row.reply;
  return (
    <div className="column py-1.5">
      {props.linked && row.kind !== "call" ? (
        <div
          id={LINKED_MESSAGE}
          tabIndex={-1}
          className="-mx-2.5 rounded-xl px-2.5 ring-2 ring-accent/50 outline-offset-0"
        >
          <Content {...props} />
        </div>
      ) : (
        <Content {...props} />
      )}
      {row.fallback && <FallbackNote rowKey={row.key} fallback={row.fallback} />}
      {(copyable || reply || row.ends) && (
        <div className={`flex min-h-9 items-center gap-1 ${row.kind === "failure" ? "empty:hidden" : ""}`}>
          {copyable && <CopyButton label={t("conversation.copyReply")} text={row.text} className="-ml-2.5" />}
          <UnlessOperator>
            {reply && <RequestButton seq={reply} />}
            {reply && <ForkButton seq={reply} className="-ml-1" />}
            {row.ends && <RunUsage run={row.ends} />}
          </UnlessOperator>
        </div>
      )}
    </div>
  );
});

function RequestButton({ seq }: { seq: number }) {
  const { t } = useTranslation();
  const show = useShowRequest();
  return (
    <span title={t("request.title")} className="-ml-1 flex first:-ml-2.5">
      <IconButton
        icon={ScanEye}
        label={t("request.title")}
        aria-haspopup="dialog"
        onPress={() => show(seq)}
      />
    </span>
  );
}

function ForkButton({ seq, className }: { seq: number; className: string }) {
  const { t } = useTranslation();
  const show = useShowFork();
  return (
    <span title={t("fork.open")} className={`flex ${className}`}>
      <IconButton icon={GitFork} label={t("fork.open")} aria-haspopup="dialog" onPress={() => show(seq)} />
    </span>
  );
}

function Content({ row, latest, linked }: Props) {
  const { t } = useTranslation();
  switch (row.kind) {
    case "user":
      return (
        <div className="py-2.5">
          <p className="mb-1 flex items-center justify-end gap-1.5 px-1 text-xs text-soft">
            {row.event.sent_by && (
              <bdi className="truncate font-medium">{row.event.sent_by_name || t("conversation.anApp")}</bdi>
            )}
            <Time value={row.event.created_at} className="shrink-0" />
            <UnlessOperator>
              <ForkButton seq={row.seq} className="-my-2.5 -mr-2.5 -ml-1 pointer-coarse:-my-3.5" />
            </UnlessOperator>
          </p>
          <Bubble message={row} />
        </div>
      );
    case "text":
      return (
        <article aria-label={t("conversation.reply")} aria-busy={row.streaming} className="py-1.5">
          <Markdown text={row.text} streaming={row.streaming} />
        </article>
      );
    case "thinking":
      return <Thinking rowKey={row.key} text={row.text} />;
    case "call":
      return (
        <div className="flex flex-col gap-3">
          <CallCard call={row} reply={row.reply} linked={linked} />
          {row.attachments && <Attachments files={row.attachments} />}
        </div>
      );
    case "marker":
      return (
        <p className={DIVIDER}>
          {t(`marker.${row.marker}`)}
          {row.by && ` · ${row.by}`}
        </p>
      );
    case "allowance": {
      const { event } = row;
      const by =
        event.type === "allowance_granted"
          ? decider(t, event.granted_by_name, event.on_behalf_of)
          : event.revoked_by_name;
      return (
        <p className={`${DIVIDER} wrap-anywhere`}>
          {`${t(`marker.${event.type}`, { tool: event.tool })} · ${by || t("conversation.anApp")}`}
        </p>
      );
    }
    case "fork":
      return (
        <div className={DIVIDER}>
          <p className="min-w-0 wrap-anywhere">
            {`${t("fork.marker")} · ${row.event.forked_by_name || t("conversation.anApp")} · `}
            <OriginalLink id={row.event.from_session_id} seq={row.event.from_seq} />
          </p>
        </div>
      );
    case "summary":
      return <Summary rowKey={row.key} text={row.text} />;
    case "problem":
      return (
        <Notice tone="wait" title={t("conversation.problem")}>
          {row.message}
        </Notice>
      );
    case "failure":
      return <RunFailure event={row.event} latest={latest} />;
  }
}

function Bubble({ message: { text, attachments, queued } }: { message: UserMessage }) {
  const { t } = useTranslation();
  return (
    <article aria-label={t("conversation.sent")} className="flex flex-col items-end gap-1.5">
      {attachments.length > 0 && <Attachments files={attachments} className="justify-end" />}
      {text.trim() && (
        <p
          dir="auto"
          className={`max-w-[85%] rounded-2xl rounded-br-md border px-4 py-2 text-body whitespace-pre-wrap wrap-anywhere ${queued ? "border-dashed border-edge text-soft" : "border-[transparent] bg-accent-wash"}`}
        >
          {text}
        </p>
      )}
      {queued && (
        <p className="flex items-center gap-1.5 text-xs text-soft">
          <Clock className="size-3.5" />
          {t("conversation.queued")}
        </p>
      )}
    </article>
  );
}

function Thinking({ rowKey, text }: { rowKey: string; text: string }) {
  const { t } = useTranslation();
  const [open, toggle] = useOpenRow(rowKey);
  return (
    <>
      <button
        type="button"
        aria-expanded={open}
        onClick={toggle}
        className="-ml-1 flex items-center gap-1 rounded py-1 pr-1 text-soft hover:text-ink"
      >
        <Chevron open={open} />
        {t("conversation.thinking")}
      </button>
      {open && (
        <p
          dir="auto"
          className="mt-1 ml-1 border-l-2 pl-3.5 leading-relaxed whitespace-pre-wrap text-soft wrap-anywhere"
        >
          {text.trim()}
        </p>
      )}
    </>
  );
}
