import { useNavigate } from "@tanstack/react-router";
import { Copy, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { queryClient } from "../api/queries.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { copy } from "../ui/clipboard.ts";
import { Field } from "../ui/Form.tsx";
import { ConfirmDialog, FormDialog } from "../ui/FormDialog.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { KINDS, type Kind, PACKAGES, type Package, titleOf } from "./kinds.ts";
import { UploadButton } from "./UploadDialog.tsx";

interface Props {
  kind: Kind;
  item: Package;
}

export function PackageActions(props: Props) {
  const { t } = useTranslation();
  const { kind, item } = props;
  const [dialog, setDialog] = useState<"rename" | "delete">();
  const close = () => setDialog(undefined);
  return (
    <div className="flex gap-1">
      <UploadButton kind={kind} id={item.id} />
      <RowMenu name={titleOf(item)}>
        <MenuItem icon={Pencil} onAction={() => setDialog("rename")}>
          {t("packages.rename")}
        </MenuItem>
        <MenuItem icon={Copy} onAction={() => copy(item.id)}>
          {t("packages.copyId")}
        </MenuItem>
        <MenuItem icon={Trash2} destructive onAction={() => setDialog("delete")}>
          {t("packages.delete")}
        </MenuItem>
      </RowMenu>
      {dialog === "rename" && <RenameDialog {...props} onClose={close} />}
      {dialog === "delete" && <DeleteDialog {...props} onClose={close} />}
    </div>
  );
}

function RenameDialog({ kind, item, onClose }: Props & { onClose: () => void }) {
  const { t } = useTranslation();
  const [name, setName] = useState(item.display_name);
  const rename = useAction({
    run: () => KINDS[kind].rename(item.id, name.trim()),
    refresh: [PACKAGES],
    onSuccess: onClose,
  });
  return (
    <FormDialog
      title={t("packages.renameTitle")}
      confirm={t("common.save")}
      action={rename}
      onClose={onClose}
    >
      <Field
        label={t("packages.displayName")}
        hint={t("packages.displayNameHint")}
        placeholder={item.name}
        maxLength={200}
        autoFocus
        value={name}
        onChange={setName}
      />
    </FormDialog>
  );
}

function DeleteDialog({ kind, item, onClose }: Props & { onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const remove = useAction({
    run: () => unlessGone(KINDS[kind].remove(item.id)),
    done: t(`${kind}Text.deleted`),
    // Away first, or this page would say for a moment that there is no such package.
    onSuccess: () =>
      navigate({ to: KINDS[kind].home }).then(() => queryClient.resetQueries({ queryKey: PACKAGES })),
  });
  return (
    <ConfirmDialog
      title={t("packages.deleteTitle", { name: titleOf(item) })}
      text={t("packages.deleteText")}
      confirm={t("common.delete")}
      action={remove}
      refusals={{ 409: t("packages.inUse") }}
      onClose={onClose}
    />
  );
}
