import { useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";
import type { Agent } from "../api/types.ts";
import { ConfirmDialog, FormDialog } from "../ui/FormDialog.tsx";
import { Changes } from "./Changes.tsx";
import { versionQuery } from "./queries.ts";
import { tidy, type Values, type Version, valuesOf } from "./values.ts";

interface Props {
  base: Version | null;
  onConfirm: () => void;
  onClose: () => void;
}

const atOnce = (mutate: () => void) => ({ mutate, isPending: false, error: null });

export function ReviewDialog({ base, values, onConfirm, onClose }: Props & { values: Values }) {
  const { t } = useTranslation();
  return (
    <FormDialog
      wide
      title={t("agents.edited")}
      confirm={t("agents.publish")}
      action={atOnce(onConfirm)}
      onClose={onClose}
    >
      <p className="-mt-2 text-soft">{t("agents.publishHint")}</p>
      <Changes before={base && valuesOf(base)} after={tidy(values)} />
    </FormDialog>
  );
}

export function DiscardDialog({ base, values, onConfirm, onClose }: Props & { values: Values }) {
  const { t } = useTranslation();
  return (
    <ConfirmDialog
      wide
      title={t("agents.discardTitle")}
      text={t("agents.discardText")}
      confirm={t("agents.discard")}
      action={atOnce(onConfirm)}
      onClose={onClose}
    >
      <Changes before={valuesOf(base)} after={tidy(values)} />
    </ConfirmDialog>
  );
}

/** Shows what someone else has published meanwhile, which going on would undo. */
export function OvertakenDialog({
  agent,
  base,
  isPending,
  onConfirm,
  onClose,
}: Props & { agent: Agent; isPending: boolean }) {
  const { t } = useTranslation();
  const { data: theirs, error } = useQuery(versionQuery(agent.id, agent.latest_version));
  return (
    <ConfirmDialog
      wide
      title={t("agents.overtaken", { version: agent.latest_version })}
      text={t("agents.overtakenText")}
      confirm={t("agents.publishAnyway")}
      action={{ mutate: onConfirm, isPending, error }}
      onClose={onClose}
    >
      {theirs && <Changes before={base && valuesOf(base)} after={valuesOf(theirs)} />}
    </ConfirmDialog>
  );
}
