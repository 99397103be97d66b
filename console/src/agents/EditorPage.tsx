import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { queryClient } from "../api/queries.ts";
import type { Agent } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { Button } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { Section } from "../ui/Section.tsx";
import { Failure, Loading } from "../ui/States.tsx";
import { toast } from "../ui/Toast.tsx";
import { AgentFrame } from "./AgentFrame.tsx";
import { useDraft } from "./draft.ts";
import { DiscardDialog, OvertakenDialog, ReviewDialog } from "./EditorDialogs.tsx";
import { FormSection, SessionSection } from "./FeatureSections.tsx";
import { ProblemAt, ProblemsContext } from "./fields.tsx";
import { McpSection } from "./McpSection.tsx";
import { FallbackSection, ModelSection } from "./ModelSection.tsx";
import { FunctionSection, SkillSection } from "./PackageSections.tsx";
import { type Problems, placed, slipsIn } from "./problems.ts";
import { AGENTS, publish, versionQuery } from "./queries.ts";
import { SandboxSection } from "./SandboxSection.tsx";
import { type Part, tidy, type Values, type Version, valuesOf } from "./values.ts";

export function EditorPage() {
  return <AgentFrame>{(agent) => <Opened agent={agent} />}</AgentFrame>;
}

function Opened({ agent }: { agent: Agent }) {
  const { draft } = useDraft(agent.id);
  const query = versionQuery(agent.id, draft?.base ?? agent.latest_version);
  const { data, error, refetch } = useQuery({ ...query, placeholderData: (previous) => previous });
  if (data === undefined) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  return <Editor agent={agent} base={data} />;
}

function Editor({ agent, base }: { agent: Agent; base: Version | null }) {
  const { t, i18n } = useTranslation();
  const { draft, keep, isStored } = useDraft(agent.id);
  const original = valuesOf(base);
  const values = draft?.values ?? original;
  const basedOn = draft?.base ?? base?.version ?? 0;
  const [dialog, setDialog] = useState<"review" | "discard" | "overtaken">();
  const [attempts, setAttempts] = useState(0);
  const form = useRef<HTMLDivElement>(null);
  const close = () => setDialog(undefined);

  const publishing = useAction({
    run: async (over: number, once) => {
      try {
        const version = await publish(agent.id, values, over, once);
        await queryClient.prefetchQuery(versionQuery(agent.id, version.version));
        return version;
      } catch (error) {
        if (hasStatus(error, 409)) await queryClient.invalidateQueries({ queryKey: AGENTS });
        setDialog(hasStatus(error, 409) ? "overtaken" : undefined);
        throw error;
      }
    },
    refresh: [AGENTS],
    onSuccess: ({ version }) => {
      keep(undefined);
      setAttempts(0);
      close();
      toast(t("agents.published", { version }));
    },
  });
  const { error, isPending } = publishing;
  const slips = slipsIn(tidy(values), t);
  const problems: Problems = {
    ...(hasStatus(error, 400) && placed(error.message, values, i18n.language)),
    ...(attempts > 0 && slips),
  };
  const count = Object.keys(problems).length;

  useEffect(() => {
    if (attempts === 0 && !error) return;
    const first = form.current?.querySelector<HTMLElement>(
      "[aria-invalid=true], [data-invalid] button, [data-problem]",
    );
    first?.focus({ preventScroll: true });
    first?.scrollIntoView({ block: "center" });
  }, [attempts, error]);

  const onChange = (next: Values) => {
    if (error) publishing.reset();
    keep(JSON.stringify(next) === JSON.stringify(original) ? undefined : { base: basedOn, values: next });
  };
  const submit = () => {
    close();
    setAttempts(attempts + 1);
    if (Object.keys(slips).length === 0) publishing.mutate(basedOn);
  };
  const discard = () => {
    keep(undefined);
    publishing.reset();
    setAttempts(0);
    close();
  };
  const standing = draft
    ? t(isStored ? "agents.draft" : "agents.draftUnstored")
    : base
      ? t("agents.current", { version: base.version })
      : t("agents.unpublished");

  return (
    <ProblemsContext value={problems}>
      <div ref={form} className="**:scroll-mb-28">
        <div className="mb-6 flex flex-col gap-3 empty:hidden">
          {draft && basedOn < agent.latest_version && !isPending && (
            <Notice tone="wait" title={t("agents.overtaken", { version: agent.latest_version })}>
              {t("agents.overtakenHint")}
            </Notice>
          )}
          <ProblemAt path="" />
        </div>
        {/* What was typed while a version is on its way would be dropped with the draft. */}
        <div inert={isPending}>
          <Sections value={values} onChange={onChange} />
        </div>
      </div>
      <div className="sticky bottom-0 -mx-1 mt-8 flex flex-col gap-2 border-t bg-page px-1 py-3">
        {!hasStatus(error, 400, 409) && <ErrorNotice error={error} />}
        <div className="flex flex-wrap items-center justify-end gap-x-2 gap-y-1">
          <p role="status" className={`mr-auto ${count > 0 ? "font-medium text-bad" : "text-soft"}`}>
            {count > 0 ? t("agents.problems", { problems: count }) : standing}
          </p>
          <div className="flex gap-2">
            {draft && (
              <Button tone="quiet" onPress={() => setDialog("discard")}>
                {t("agents.discard")}
              </Button>
            )}
            {draft && <Button onPress={() => setDialog("review")}>{t("agents.review")}</Button>}
            <Button tone={draft || !base ? "primary" : "plain"} isPending={isPending} onPress={submit}>
              {t("agents.publish")}
            </Button>
          </div>
        </div>
      </div>
      {dialog === "review" && <ReviewDialog base={base} values={values} onConfirm={submit} onClose={close} />}
      {dialog === "discard" && (
        <DiscardDialog base={base} values={values} onConfirm={discard} onClose={close} />
      )}
      {dialog === "overtaken" && (
        <OvertakenDialog
          agent={agent}
          base={base}
          isPending={isPending}
          onConfirm={() => publishing.mutate(agent.latest_version)}
          onClose={close}
        />
      )}
    </ProblemsContext>
  );
}

function Sections(props: Part<Values>) {
  const { t } = useTranslation();
  const { value, onChange } = props;
  return (
    <>
      <ModelSection {...props} />
      <FallbackSection {...props} />
      <Section title={t("agents.instructions")} lead={t("agents.instructionsLead")}>
        <Field
          label={t("agents.prompt")}
          hideLabel
          rows={6}
          className="[&_textarea]:max-h-[70vh] [&_textarea]:min-h-36 [&_textarea]:field-sizing-content"
          value={value.system_prompt ?? ""}
          onChange={(text) => onChange({ ...value, system_prompt: text || null })}
        />
      </Section>
      <McpSection value={value.mcp} onChange={(mcp) => onChange({ ...value, mcp })} />
      <SkillSection {...props} />
      <FunctionSection {...props} />
      <SandboxSection {...props} />
      <FormSection
        value={value.builtin.ask_user}
        onChange={(ask_user) => onChange({ ...value, builtin: { ...value.builtin, ask_user } })}
      />
      <SessionSection {...props} />
    </>
  );
}
