import { ListFilter } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";
import { useSearchParams } from "../shell/search.ts";
import { Badge } from "../ui/Badge.tsx";
import { IconButton } from "../ui/Button.tsx";
import { Chevron } from "../ui/Chevron.tsx";
import { Time } from "../ui/Time.tsx";
import { Actor, Name, Sentence } from "./Sentence.tsx";
import { type Entry, idOf } from "./wording.ts";

export function EntryRow({ entry }: { entry: Entry }) {
  const { t } = useTranslation();
  const [open, setOpen] = useState(false);
  return (
    <li className="[&_code]:font-mono [&_code]:text-xs">
      <button
        type="button"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
        className="flex w-full items-start gap-2 px-3 py-3 text-left -outline-offset-2 hover:bg-wash"
      >
        <span className="mt-0.5">
          <Chevron open={open} />
        </span>
        <span className="flex min-w-0 flex-1 flex-col gap-x-4 gap-y-1 @xl:flex-row @xl:items-baseline">
          <span className="min-w-0 flex-1 wrap-anywhere">
            <Sentence entry={entry} />
          </span>
          <span className="flex shrink-0 items-center gap-2 text-xs text-soft tabular-nums">
            {entry.result === "denied" && <Badge tone="bad">{t("audit.denied")}</Badge>}
            <Time value={entry.occurred_at} seconds />
          </span>
        </span>
      </button>
      {open && <Facts entry={entry} />}
    </li>
  );
}

function Facts({ entry }: { entry: Entry }) {
  const { t, i18n } = useTranslation();
  const { names, subject, workspace_id: workspace } = entry;
  const issuer = idOf(entry.issuer);
  const plain = {
    run: entry.run_id,
    request: entry.request_id,
    ip: entry.ip,
    userAgent: entry.user_agent,
  };
  return (
    <dl className="grid gap-x-6 px-4 pb-4 wrap-anywhere @xl:grid-cols-[auto_1fr] @xl:items-baseline @xl:gap-y-2 @xl:pl-9">
      <Fact label={t("audit.time")}>
        {new Date(entry.occurred_at).toLocaleString(i18n.language, { timeZoneName: "short" })}
      </Fact>
      <Fact label={t("audit.action")} filter="action" value={entry.action} />
      <Fact label={t("audit.actor")} filter="actor_id" value={idOf(entry.actor)}>
        <Actor entry={entry} />
      </Fact>
      {issuer && (
        <Fact label={t("audit.issuer")} filter="actor_id" value={issuer}>
          <Name id={issuer} named={names.issuer} />
        </Fact>
      )}
      {subject && (
        <Fact label={t("audit.subject")} filter="subject" value={subject}>
          <Name id={subject} named={names.subject} />
        </Fact>
      )}
      {workspace && (
        <Fact label={t("audit.workspace")} filter="workspace_id" value={workspace}>
          <Name id={workspace} named={names.workspace} />
        </Fact>
      )}
      {(Object.keys(plain) as (keyof typeof plain)[]).map(
        (name) => plain[name] && <Fact key={name} label={t(`audit.${name}`)} value={plain[name]} />,
      )}
      {Object.keys(entry.details).length > 0 && (
        <Fact label={t("audit.details")}>
          <pre className="verbatim w-full rounded-lg bg-wash p-3">
            {JSON.stringify(entry.details, null, 2)}
          </pre>
        </Fact>
      )}
    </dl>
  );
}

interface FactProps {
  label: string;
  value?: string | null;
  /** The query parameter that narrows the log to `value`. */
  filter?: string;
  children?: ReactNode;
}

function Fact({ label, value, filter, children }: FactProps) {
  const { t } = useTranslation();
  const [, change] = useSearchParams();
  return (
    <>
      <dt className="text-xs text-soft @max-xl:mt-2.5">{label}</dt>
      <dd className="flex min-w-0 items-center gap-1">
        <div className="flex min-w-0 flex-wrap items-baseline gap-x-1.5 only:flex-1">
          {children}
          {value && <code className={children ? "text-soft" : ""}>{value}</code>}
        </div>
        {filter && value && (
          <IconButton
            icon={ListFilter}
            label={t("audit.only", { what: label })}
            className="-my-2"
            onPress={() => change({ [filter]: value })}
          />
        )}
      </dd>
    </>
  );
}
