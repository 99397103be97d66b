import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ShieldCheck, ShieldOff } from "lucide-react";
import { useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, ofSession } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Blank, Failure } from "../ui/States.tsx";
import { Time } from "../ui/Time.tsx";
import { decider } from "./decider.ts";
import { ToolTitle } from "./ToolTitle.tsx";
import { toolOf } from "./toolName.ts";

/** The Tools that no longer ask. `asOf` changes whenever the log grants or revokes one. */
export function Allowances({ asOf }: { asOf: string }) {
  const { t } = useTranslation();
  const sessionId = useSessionId();
  const [open, setOpen] = useState(false);
  const done = useRef<HTMLDivElement>(null);
  const { data, error, refetch } = useQuery({
    queryKey: ["allowances", sessionId, asOf],
    queryFn: () => body(api.GET("/v1/sessions/{session_id}/allowances", { params: ofSession(sessionId) })),
    placeholderData: keepPreviousData,
  });
  const count = data?.items.length ?? 0;
  return (
    <>
      {(count > 0 || error) && (
        <button
          type="button"
          aria-haspopup="dialog"
          onClick={() => setOpen(true)}
          className="ml-auto flex h-full min-w-0 items-center gap-1.5 rounded pl-3 text-soft hover:text-ink hover:underline"
        >
          <ShieldOff className="size-3.5" />
          <span className="truncate">{data ? t("allowances.count", { count }) : t("allowances.title")}</span>
        </button>
      )}
      {open && (
        <Dialog title={t("allowances.title")} onClose={() => setOpen(false)}>
          {!data && <Failure error={error} retry={refetch} />}
          {data && count === 0 && (
            <Blank icon={ShieldCheck} title={t("allowances.none")} text={t("allowances.noneHint")} />
          )}
          {count > 0 && (
            <>
              <p className="-mt-2 leading-relaxed text-soft">{t("allowances.lead")}</p>
              <ul className="divide-y rounded-xl border">
                {data?.items.map((allowance) => (
                  <Allowance
                    key={allowance.id}
                    allowance={allowance}
                    onRevoked={() => done.current?.querySelector("button")?.focus()}
                  />
                ))}
              </ul>
            </>
          )}
          <div ref={done} className="self-end">
            <Button tone="primary" onPress={() => setOpen(false)}>
              {t("common.done")}
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

function Allowance({ allowance, onRevoked }: { allowance: Schemas["Allowance"]; onRevoked: () => void }) {
  const { t } = useTranslation();
  const { tool } = allowance;
  const path = { session_id: useSessionId(), allowance_id: allowance.id };
  const revoke = useAction({
    run: () =>
      unlessGone(api.DELETE("/v1/sessions/{session_id}/allowances/{allowance_id}", { params: { path } })),
    refresh: [["allowances", path.session_id]],
    done: t("allowances.revokeDone", { tool }),
    onSuccess: onRevoked,
  });
  return (
    <li className="flex flex-col gap-2 px-3.5 py-2.5">
      <div className="flex items-center justify-between gap-3">
        <div className="min-w-0">
          <p className="flex flex-wrap items-baseline gap-x-2.5">
            <ToolTitle {...toolOf(allowance)} />
          </p>
          <p className="text-xs text-soft wrap-anywhere">
            {t("call.allowedBy", { name: decider(t, allowance.granted_by_name, allowance.on_behalf_of) })}
            <Time value={allowance.created_at} className="ml-2" />
          </p>
        </div>
        <Button
          aria-label={t("allowances.revokeOf", { tool })}
          isPending={revoke.isPending}
          onPress={() => revoke.mutate()}
        >
          {t("allowances.revoke")}
        </Button>
      </div>
      <ErrorNotice error={revoke.error} />
    </li>
  );
}
