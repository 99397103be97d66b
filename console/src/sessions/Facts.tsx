import { Bot, GitFork, KeyRound, Repeat, UserRound } from "lucide-react";
import { useTranslation } from "react-i18next";
import type { Session } from "../api/types.ts";

const FACT = "flex min-w-0 items-center gap-1.5";

export function AgentFact({ session }: { session: Session }) {
  const { t } = useTranslation();
  return (
    <span className={FACT}>
      <Bot className="size-3.5" />
      <span className="truncate" title={session.agent_name}>
        {session.agent_name}
      </span>
      <span className="rounded bg-wash px-1 text-xs tabular-nums">
        {t("sessions.version", { version: session.agent_version })}
      </span>
    </span>
  );
}

export function StarterFact({ session: { created_by: starter } }: { session: Session }) {
  const { t } = useTranslation();
  const [Icon, kind, name] =
    starter.type === "user"
      ? [UserRound, t("sessions.member"), starter.display_name ?? starter.primary_email]
      : [KeyRound, t("sessions.apiKey"), starter.label];
  return (
    <span className={FACT} title={kind}>
      <Icon role="img" aria-label={kind} className="size-3.5" />
      <span className="truncate">{name || kind}</span>
    </span>
  );
}

const BRIEF = { always: "sr-only", narrow: "max-sm:sr-only" };

/** Tells a fork or a replay from its original, whose label it usually has. */
export function OriginFact({ session, brief }: { session: Session; brief?: keyof typeof BRIEF }) {
  const { t } = useTranslation();
  if (!session.replay_of && !session.forked_from) return null;
  const [Icon, kind] = session.replay_of ? [Repeat, t("replay.badge")] : [GitFork, t("fork.badge")];
  return (
    <span title={kind} className="flex shrink-0 items-center gap-1 text-xs font-normal text-soft">
      <Icon className="size-3.5" />
      <span className={brief && BRIEF[brief]}>{kind}</span>
    </span>
  );
}
