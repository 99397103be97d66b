import { Download, Trash2 } from "lucide-react";
import { useId, useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { download } from "../api/transfer.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { Button } from "../ui/Button.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { fileSize } from "../ui/fileSize.ts";
import { Notice } from "../ui/Notice.tsx";
import { Time } from "../ui/Time.tsx";
import { type Sandbox, sandboxesKey } from "./queries.ts";

const ROUTE = "/v1/sessions/{session_id}/sandboxes/{name}/archive";

export function Archive({ sandbox }: { sandbox: Sandbox }) {
  const { t } = useTranslation();
  const {
    name,
    status,
    archive_bytes: bytes = null,
    archive_refused_bytes: refused = null,
    archived_at,
  } = sandbox;
  const path = { session_id: useSessionId(), name };
  const [deleting, setDeleting] = useState(false);
  const noteId = useId();
  const save = useAction({
    run: async () => download(await body(api.GET(ROUTE, { params: { path } })), `${name}.tar.gz`),
    toastError: true,
  });
  const retired = status === "archived" || status === "failed";
  // The files of a refused snapshot are kept, and deleting the archive is what removes them.
  const holdsFiles = bytes !== null || refused !== null;
  return (
    <section aria-label={t("archive.title")} className="flex flex-col gap-3 border-t p-4 sm:px-5">
      <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-3">
        <div className="min-w-0">
          <div className="flex flex-wrap items-baseline gap-x-3">
            <h3 className="font-semibold">{t("archive.title")}</h3>
            {bytes !== null && <span className="tabular-nums">{fileSize(bytes)}</span>}
            {bytes !== null && archived_at && (
              <span className="text-xs text-soft">
                {t("archive.saved")} <Time value={archived_at} />
              </span>
            )}
          </div>
          <p id={noteId} className="mt-0.5 text-soft">
            {holdsFiles ? t(retired ? "archive.metered" : "archive.onlyRetired") : t("archive.none")}
          </p>
        </div>
        {holdsFiles && (
          <div className="flex gap-2">
            {bytes !== null && (
              <Button isPending={save.isPending} onPress={() => save.mutate()}>
                <Download />
                {t("archive.download")}
              </Button>
            )}
            <UnlessOperator>
              <Button isDisabled={!retired} aria-describedby={noteId} onPress={() => setDeleting(true)}>
                <Trash2 />
                {t("common.delete")}
              </Button>
            </UnlessOperator>
          </div>
        )}
      </div>
      {refused !== null && (
        <Notice tone="wait" title={t("archive.refused", { size: fileSize(refused) })}>
          {t("archive.refusedHint")}
        </Notice>
      )}
      {deleting && <Delete name={name} onClose={() => setDeleting(false)} />}
    </section>
  );
}

function Delete({ name, onClose }: { name: string; onClose: () => void }) {
  const { t } = useTranslation();
  const path = { session_id: useSessionId(), name };
  const action = useAction({
    run: () => unlessGone(api.DELETE(ROUTE, { params: { path } })),
    refresh: [sandboxesKey(path.session_id)],
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("archive.deleteTitle", { name })}
      text={t("archive.deleteText")}
      confirm={t("common.delete")}
      action={action}
      refusals={{ 409: t("archive.onlyRetired") }}
      onClose={onClose}
    />
  );
}
