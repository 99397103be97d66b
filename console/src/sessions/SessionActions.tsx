import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Copy, Ellipsis, FileJson, FileText, Gauge, KeyRound, Pencil, Repeat, Trash2 } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { MenuTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api, ofSession } from "../api/client.ts";
import { queryClient, refreshSessionLists, sessionQuery } from "../api/queries.ts";
import { download } from "../api/transfer.ts";
import { useAction } from "../api/useAction.ts";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { IconButton } from "../ui/Button.tsx";
import { copy } from "../ui/clipboard.ts";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu.tsx";
import { toast } from "../ui/Toast.tsx";

interface Props {
  id: string;
  name: string;
}

const EXTENSIONS = { jsonl: "jsonl", markdown: "md" };

// It brings the table and the drop-down list, which a conversation does not need.
const TokensDialog = lazy(async () => ({ default: (await import("../keys/TokensDialog.tsx")).TokensDialog }));

const ReplayDialog = lazy(async () => ({
  default: (await import("../rewind/ReplayDialog.tsx")).ReplayDialog,
}));
const BudgetDialog = lazy(async () => ({
  default: (await import("../budgets/BudgetDialog.tsx")).BudgetDialog,
}));

export function SessionActions({ id, name }: Props) {
  const { t } = useTranslation();
  const [dialog, setDialog] = useState<"rename" | "tokens" | "budget" | "replay" | "delete">();
  const close = () => setDialog(undefined);
  const save = useAction({
    run: (format: keyof typeof EXTENSIONS) => {
      toast(t("actions.exporting"));
      return download(`/v1/sessions/${id}/export?format=${format}`, `${id}.${EXTENSIONS[format]}`);
    },
    toastError: true,
  });
  return (
    <>
      <MenuTrigger>
        <IconButton icon={Ellipsis} label={t("actions.title")} className="-mr-2" />
        <Menu>
          <MenuItem icon={Pencil} onAction={() => setDialog("rename")}>
            {t("actions.rename")}
          </MenuItem>
          <MenuItem icon={Copy} onAction={() => copy(id)}>
            {t("actions.copyId")}
          </MenuItem>
          <UnlessOperator>
            <MenuItem icon={KeyRound} onAction={() => setDialog("tokens")}>
              {t("tokens.open")}
            </MenuItem>
            <MenuItem icon={Gauge} onAction={() => setDialog("budget")}>
              {t("budget.open")}
            </MenuItem>
            <MenuItem icon={Repeat} onAction={() => setDialog("replay")}>
              {t("replay.open")}
            </MenuItem>
          </UnlessOperator>
          <MenuSeparator />
          <MenuItem icon={FileJson} onAction={() => save.mutate("jsonl")}>
            {t("actions.exportJsonl")}
          </MenuItem>
          <MenuItem icon={FileText} onAction={() => save.mutate("markdown")}>
            {t("actions.exportMarkdown")}
          </MenuItem>
          <UnlessOperator>
            <MenuSeparator />
            <MenuItem icon={Trash2} destructive onAction={() => setDialog("delete")}>
              {t("actions.delete")}
            </MenuItem>
          </UnlessOperator>
        </Menu>
      </MenuTrigger>
      {dialog === "rename" && <RenameDialog id={id} name={name} onClose={close} />}
      <Suspense>
        {dialog === "tokens" && <TokensDialog sessionId={id} onClose={close} />}
        {dialog === "budget" && <BudgetDialog owner={{ kind: "session", id }} onClose={close} />}
        {dialog === "replay" && <ReplayDialog id={id} onClose={close} />}
      </Suspense>
      {dialog === "delete" && <DeleteDialog id={id} name={name} onClose={close} />}
    </>
  );
}

function RenameDialog({ id, name, onClose }: Props & { onClose: () => void }) {
  const { t } = useTranslation();
  const [label, setLabel] = useState(name);
  const rename = useMutation({
    mutationFn: () =>
      api.PATCH("/v1/sessions/{session_id}", { params: ofSession(id), body: { display_name: label.trim() } }),
    onSuccess: onClose,
  });
  return (
    <FormDialog title={t("actions.renameTitle")} confirm={t("common.save")} action={rename} onClose={onClose}>
      <Field
        label={t("sessions.label")}
        autoComplete="off"
        autoFocus
        maxLength={200}
        value={label}
        onChange={setLabel}
      />
    </FormDialog>
  );
}

function DeleteDialog({ id, name, onClose }: Props & { onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const remove = useMutation({
    mutationFn: async () => {
      try {
        await api.DELETE("/v1/sessions/{session_id}", { params: ofSession(id) });
      } catch (error) {
        // An earlier attempt whose answer was lost, or someone else, has done it.
        if (!hasStatus(error, 404)) throw error;
      }
    },
    onSuccess: async () => {
      await refreshSessionLists();
      await navigate({ to: "/sessions", replace: true });
      queryClient.removeQueries(sessionQuery(id));
      toast(t("actions.deleted"));
    },
  });
  return (
    <FormDialog
      title={name ? t("actions.deleteNamed", { name }) : t("actions.deleteUntitled")}
      confirm={t("actions.confirmDelete")}
      destructive
      action={remove}
      onClose={onClose}
    >
      <p className="-mt-2 leading-relaxed text-soft">{t("actions.deleteLoses")}</p>
    </FormDialog>
  );
}
