import { Pause, Power } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { Badge } from "../ui/Badge.tsx";
import { Button } from "../ui/Button.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { Notice } from "../ui/Notice.tsx";
import { Time } from "../ui/Time.tsx";
import { Archive } from "./Archive.tsx";
import { type Sandbox, sandboxesKey } from "./queries.ts";

const TONES = {
  dormant: "plain",
  provisioning: "good",
  running: "good",
  draining: "wait",
  suspended: "wait",
  archived: "plain",
  failed: "bad",
} satisfies Record<Sandbox["status"], ComponentProps<typeof Badge>["tone"]>;

export function SandboxCard({ sandbox }: { sandbox: Sandbox }) {
  const { t } = useTranslation();
  const { name, status, environment, network, last_used_at, problem } = sandbox;
  // The archive's own notice tells of a refused snapshot, in the reader's language.
  const explained = typeof sandbox.archive_refused_bytes === "number" && status !== "failed";
  const [retiring, setRetiring] = useState(false);
  return (
    <section aria-label={t("sandbox.named", { name })} className="rounded-2xl border bg-card">
      <div className="flex flex-col gap-4 p-4 sm:p-5">
        <div className="flex flex-wrap items-start justify-between gap-x-6 gap-y-3">
          <div className="min-w-0">
            <div className="flex items-center gap-2.5">
              <h2 className="text-base font-semibold wrap-anywhere">{name}</h2>
              <span role="status" className="flex">
                <Badge tone={TONES[status]}>{t(`sandboxStatus.${status}`)}</Badge>
              </span>
            </div>
            <p className="mt-1 text-soft">{t(`sandboxHint.${status}`)}</p>
          </div>
          <div className="flex gap-2 empty:hidden">
            <UnlessOperator>
              {status === "running" && <Suspend name={name} />}
              {(status === "running" || status === "suspended") && (
                <Button onPress={() => setRetiring(true)}>
                  <Power />
                  {t("sandbox.retire")}
                </Button>
              )}
            </UnlessOperator>
          </div>
        </div>
        {problem && !explained && (
          <Notice tone="bad" title={t("sandbox.problem")}>
            {problem}
          </Notice>
        )}
        <dl className="grid gap-x-6 gap-y-3 sm:grid-cols-3">
          <Fact name={t("sandbox.environment")}>
            {t("sandbox.release", { release: environment.release })}
          </Fact>
          <Fact name={t("sandbox.network")}>
            {t(`sandbox.${network.type === "none" ? "offline" : network.type}`)}
            {network.type === "allowlist" && <p className="verbatim text-soft">{network.hosts.join(", ")}</p>}
          </Fact>
          <Fact name={t("sandbox.lastUsed")}>
            {last_used_at ? <Time value={last_used_at} /> : t("sandbox.never")}
          </Fact>
        </dl>
      </div>
      <Archive sandbox={sandbox} />
      {retiring && <Retire name={name} onClose={() => setRetiring(false)} />}
    </section>
  );
}

function Fact({ name, children }: { name: string; children: ReactNode }) {
  return (
    <div className="min-w-0">
      <dt className="mb-0.5 text-xs text-soft">{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function Suspend({ name }: { name: string }) {
  const { t } = useTranslation();
  const path = { session_id: useSessionId(), name };
  const action = useAction({
    run: () => api.POST("/v1/sessions/{session_id}/sandboxes/{name}/suspend", { params: { path } }),
    refresh: [sandboxesKey(path.session_id)],
    toastError: true,
    refusals: { 409: t("sandbox.busy") },
  });
  return (
    <Button isPending={action.isPending} onPress={() => action.mutate()}>
      <Pause />
      {t("sandbox.suspend")}
    </Button>
  );
}

function Retire({ name, onClose }: { name: string; onClose: () => void }) {
  const { t } = useTranslation();
  const path = { session_id: useSessionId(), name };
  const action = useAction({
    run: () => api.POST("/v1/sessions/{session_id}/sandboxes/{name}/retire", { params: { path } }),
    refresh: [sandboxesKey(path.session_id)],
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("sandbox.retireTitle", { name })}
      text={t("sandbox.retireText")}
      confirm={t("sandbox.retire")}
      action={action}
      refusals={{ 409: t("sandbox.busy") }}
      onClose={onClose}
    />
  );
}
