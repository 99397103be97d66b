import { useInfiniteQuery } from "@tanstack/react-query";
import { FolderUp, Upload } from "lucide-react";
import { type ReactNode, useState } from "react";
import { DropZone, FileTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { useSessionId } from "../log/SessionLog.ts";
import { useSearchParams } from "../shell/search.ts";
import { useIsOperator } from "../shell/workspace.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { toast } from "../ui/Toast.tsx";
import { Folder, FolderLink } from "./Folder.tsx";
import { chosen, dropped, type Picked } from "./picked.ts";
import { type AreaName, folderQuery, inside, nameOf, type Place } from "./queries.ts";
import { UploadList } from "./UploadList.tsx";
import { enqueue } from "./uploads.ts";

const NAMES_SHOWN = 5;

export function Area({ area, lead, maxBytes }: { area: AreaName; lead: string; maxBytes: number }) {
  const { t } = useTranslation();
  const [search] = useSearchParams();
  const folder: Place = { session_id: useSessionId(), area, path: search[area] ?? "" };
  const listing = useInfiniteQuery(folderQuery(folder));
  const isOperator = useIsOperator();
  const [clash, setClash] = useState<{ names: string[]; picked: Picked[] }>();

  const send = (picked: Picked[]) => {
    setClash(undefined);
    for (const { path, file } of picked) enqueue(inside(folder, path), file, maxBytes);
  };
  const offer = (picked: Picked[]) => {
    const coming = new Set(picked.map(({ path }) => path.split("/")[0]));
    const names = (listing.data ?? []).map(({ path }) => nameOf(path)).filter((name) => coming.has(name));
    if (picked.length === 0) toast(t("volume.nothingPicked"));
    else if (names.length > 0) setClash({ names, picked });
    else send(picked);
  };
  const buttons = (
    <div className="flex gap-1">
      <FileTrigger allowsMultiple onSelect={(files) => offer(chosen(files))}>
        <Button>
          <Upload />
          {t("volume.upload")}
        </Button>
      </FileTrigger>
      <FileTrigger acceptDirectory onSelect={(files) => offer(chosen(files))}>
        <IconButton icon={FolderUp} label={t("volume.uploadFolder")} />
      </FileTrigger>
    </div>
  );

  return (
    <DropZone
      isDisabled={isOperator}
      aria-label={t("volume.dropOn", { area: t(`volume.${area}`) })}
      onDrop={({ items }) => void dropped(items).then(offer, () => toast(t("volume.unreadable")))}
      className="-m-3 rounded-3xl p-3 transition data-drop-target:bg-accent-wash data-drop-target:ring-2 data-drop-target:ring-accent"
    >
      <AreaFrame area={area} lead={lead} action={!isOperator && buttons}>
        {folder.path && <Trail folder={folder} />}
        <UploadList area={folder} maxBytes={maxBytes} />
        <Folder key={folder.path} folder={folder} listing={listing} />
      </AreaFrame>
      {clash && (
        <ConfirmDialog
          title={t("volume.replaceTitle")}
          text={t("volume.replaceText", {
            names:
              clash.names.slice(0, NAMES_SHOWN).join(", ") + (clash.names.length > NAMES_SHOWN ? "…" : ""),
          })}
          confirm={t("volume.replace")}
          action={{ mutate: () => send(clash.picked), isPending: false, error: null }}
          onClose={() => setClash(undefined)}
        />
      )}
    </DropZone>
  );
}

interface FrameProps {
  area: AreaName;
  lead?: string;
  action?: ReactNode;
  children: ReactNode;
}

export function AreaFrame({ area, lead, action, children }: FrameProps) {
  const { t } = useTranslation();
  return (
    <section aria-label={t(`volume.${area}`)} className="flex flex-col gap-3">
      <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-3">
        <div>
          <h2 className="flex items-baseline gap-2.5 text-base font-semibold">
            {t(`volume.${area}`)}
            <code className="font-mono text-xs font-normal text-soft">{`/volume/${area}`}</code>
          </h2>
          {lead && <p className="mt-0.5 text-soft">{lead}</p>}
        </div>
        {action}
      </div>
      {children}
    </section>
  );
}

function Trail({ folder }: { folder: Place }) {
  const { t } = useTranslation();
  const names = folder.path.split("/");
  const above = names.map((_, depth) => names.slice(0, depth).join("/"));
  return (
    <nav aria-label={t("volume.trail")} className="flex flex-wrap items-center gap-x-2 wrap-anywhere">
      {above.map((path) => (
        <span key={path} className="flex items-center gap-2 text-soft after:content-['/']">
          <FolderLink to={{ ...folder, path }} className="rounded py-1 text-accent hover:underline">
            {path ? nameOf(path) : t(`volume.${folder.area}`)}
          </FolderLink>
        </span>
      ))}
      <span className="font-medium">{nameOf(folder.path)}</span>
    </nav>
  );
}
