import { useTranslation } from "react-i18next";
import { Button, CopyButton } from "../ui/Button.tsx";
import { Notice } from "../ui/Notice.tsx";
import type { Problem } from "./queries.ts";

interface Props {
  problem: Problem | undefined | null;
  /** The key was left empty. */
  isKeyless?: boolean;
  /** For a form, which also goes on by itself once a private address is allowed. */
  onSaveAnyway?: () => void;
}

/** What a connection test found wrong, and what to do about it. */
export function ProblemNotice({ problem, isKeyless, onSaveAnyway }: Props) {
  const { t } = useTranslation();
  if (!problem) return null;
  const { code, message, allow_private: place } = problem;
  if (isKeyless && code === "key_refused")
    return <Notice tone="bad" role="alert" title={t("providers.keyNeeded")} />;
  const needsWorkspace = message.includes("anthropic-workspace-id");
  const title = t(needsWorkspace ? "providers.workspaceNeeded" : `providerProblem.${code}`);
  if (place) {
    const flag = `--allow-private ${place.includes("[") ? `'${place}'` : place}`;
    return (
      <Notice tone="wait" role="alert" title={title}>
        {t("providerAdvice.needs_allowing", { place })}
        <span className="mt-2 flex items-center justify-between rounded-lg bg-card pl-3">
          <code className="verbatim">{flag}</code>
          <CopyButton label={t("common.copy")} text={flag} />
        </span>
        {onSaveAnyway && <span className="mt-2 block">{t("providers.awaitingRestart")}</span>}
      </Notice>
    );
  }
  return (
    <Notice tone="bad" role="alert" title={title}>
      {needsWorkspace ? t("providers.workspaceAdvice") : t(`providerAdvice.${code}`, { place })}
      <span lang="en" className="mt-1.5 block text-xs text-soft">
        {message}
      </span>
      {onSaveAnyway && code !== "bad_address" && (
        <Button className="mt-3" onPress={onSaveAnyway}>
          {t("providers.saveAnyway")}
        </Button>
      )}
    </Notice>
  );
}
