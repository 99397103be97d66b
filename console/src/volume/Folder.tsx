import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Download, File, FileSymlink, Folder as FolderIcon, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button as AriaButton } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import type { Search } from "../shell/search.ts";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { useIsOperator } from "../shell/workspace.ts";
import { IconButton } from "../ui/Button.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { fileSize } from "../ui/fileSize.ts";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { Preview } from "./Preview.tsx";
import { type Entry, nameOf, type Place, save, volumeKey } from "./queries.ts";

const NAME = "flex items-center gap-2.5 text-left";
const OPENS = `${NAME} cursor-pointer rounded hover:underline`;

export function FolderLink({
  to,
  className,
  children,
}: {
  to: Place;
  className: string;
  children: ReactNode;
}) {
  const search = (current: Search) => ({ ...current, [to.area]: to.path });
  return (
    <Link to="." search={search} activeOptions={{ exact: true }} className={className}>
      {children}
    </Link>
  );
}

export function Folder({ folder, listing }: { folder: Place; listing: UseInfiniteQueryResult<Entry[]> }) {
  const { t } = useTranslation();
  const [shownPath, show] = useState<string>();
  const isOperator = useIsOperator();
  const [doomed, setDoomed] = useState<Entry>();
  const download = useAction({ run: save, toastError: true });
  const at = ({ path }: Entry): Place => ({ ...folder, path });
  const shown = listing.data?.find(({ path }) => path === shownPath);

  const name = (entry: Entry) => {
    switch (entry.kind) {
      case "dir":
        return (
          <FolderLink to={at(entry)} className={OPENS}>
            <FolderIcon className="text-accent" />
            {nameOf(entry.path)}
          </FolderLink>
        );
      case "file":
        return (
          <AriaButton className={OPENS} onPress={() => show(entry.path)}>
            <File className="text-soft" />
            {nameOf(entry.path)}
          </AriaButton>
        );
      case "symlink":
        return (
          <span className={`${NAME} text-soft`}>
            <FileSymlink />
            {nameOf(entry.path)}
          </span>
        );
    }
  };
  const size = (entry: Entry) => (entry.kind === "file" ? fileSize(entry.size) : t(`volume.${entry.kind}`));

  return (
    <>
      <Table
        label={t("volume.filesIn", { area: t(`volume.${folder.area}`) })}
        rows={listing}
        rowKey={({ path }) => path}
        columns={[
          { header: t("common.name"), cell: name },
          { header: t("volume.size"), cell: size, numeric: true },
          { header: t("volume.modified"), cell: ({ modified }) => <Time value={modified} />, numeric: true },
        ]}
        actions={(entry) => (
          <>
            {entry.kind === "file" && (
              <IconButton
                icon={Download}
                label={t("volume.downloadNamed", { name: nameOf(entry.path) })}
                onPress={() => download.mutate(at(entry))}
              />
            )}
            <UnlessOperator>
              <IconButton
                icon={Trash2}
                label={t("volume.deleteNamed", { name: nameOf(entry.path) })}
                onPress={() => setDoomed(entry)}
              />
            </UnlessOperator>
          </>
        )}
        empty={
          <p className="px-6 py-10 text-center text-balance text-soft">
            {t(isOperator ? "volume.emptyReadOnly" : "volume.empty")}
          </p>
        }
      />
      {shown && (
        <Preview
          file={at(shown)}
          entry={shown}
          onDownload={() => download.mutate(at(shown))}
          onClose={() => show(undefined)}
        />
      )}
      {doomed && (
        <DeleteEntry
          place={at(doomed)}
          isFolder={doomed.kind === "dir"}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </>
  );
}

function DeleteEntry({ place, isFolder, onClose }: { place: Place; isFolder: boolean; onClose: () => void }) {
  const { t } = useTranslation();
  const action = useAction({
    run: () =>
      unlessGone(api.DELETE("/v1/sessions/{session_id}/volume/{area}/{path}", { params: { path: place } })),
    refresh: [volumeKey(place.session_id)],
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("volume.deleteTitle", { name: nameOf(place.path) })}
      text={t(isFolder ? "volume.deleteFolderText" : "volume.deleteFileText")}
      confirm={t("common.delete")}
      action={action}
      onClose={onClose}
    />
  );
}
