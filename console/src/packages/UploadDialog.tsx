import { useNavigate } from "@tanstack/react-router";
import { FileArchive, Folder, Upload } from "lucide-react";
import { useRef, useState } from "react";
import { DropZone, FileTrigger, Label, ProgressBar } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { inWorkspace } from "../api/client.ts";
import { upload } from "../api/transfer.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { fileSize } from "../ui/fileSize.ts";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { Bar } from "../volume/Bar.tsx";
import {
  type Choice,
  faultOf,
  fromDrop,
  fromFile,
  fromFolder,
  MAX_BYTES,
  MAX_FILES,
  pack,
} from "./bundle.ts";
import { KINDS, type Kind, PACKAGES } from "./kinds.ts";

type Version = Schemas["SkillVersion"] | Schemas["FunctionVersion"];

interface Props {
  kind: Kind;
  /** The package that gets a new version. Without it, a package is made. */
  id?: string;
}

export function UploadButton(props: Props) {
  const { t } = useTranslation();
  const [open, setOpen] = useState(false);
  const title = props.id ? t("packages.newVersion") : t(`${props.kind}Text.upload`);
  return (
    <>
      <Button tone="primary" onPress={() => setOpen(true)}>
        <Upload />
        {title}
      </Button>
      {open && <UploadDialog {...props} title={title} onClose={() => setOpen(false)} />}
    </>
  );
}

function UploadDialog({ kind, id, title, onClose }: Props & { title: string; onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const workspace = useWorkspace();
  const [choice, setChoice] = useState<Choice>();
  const [unreadable, setUnreadable] = useState<unknown>();
  const [sent, setSent] = useState<number>();
  const [stop] = useState(() => new AbortController());
  const choices = useRef(0);
  const send = useAction({
    run: async (chosen: Choice, once) => {
      setSent(undefined);
      const { url } = KINDS[kind];
      return upload<Version>("POST", id ? `${url}/${id}/versions` : url, await pack(chosen), {
        signal: stop.signal,
        onProgress: setSent,
        headers: { ...inWorkspace(workspace.id), ...once(choices.current) },
      });
    },
    refresh: [PACKAGES],
    done: t("packages.uploaded"),
    onSuccess: (version) => {
      onClose();
      const params = { id: "skill_id" in version ? version.skill_id : version.function_id };
      return navigate({ to: KINDS[kind].page, params, search: {} });
    },
  });
  const choose = (reading: Choice | Promise<Choice>) => {
    choices.current++;
    send.reset();
    setChoice(undefined);
    setUnreadable(undefined);
    Promise.resolve(reading).then(setChoice, setUnreadable);
  };
  const cancel = () => {
    stop.abort();
    onClose();
  };
  const fault = choice && faultOf(choice);
  // It must be chosen again once it is mended: a browser will not read a file that has changed.
  const refused = hasStatus(send.error, 400, 413);
  const limits = { files: MAX_FILES.toLocaleString(), size: fileSize(MAX_BYTES) };
  return (
    <Dialog title={title} wide onClose={cancel}>
      <p className="-mt-2 leading-relaxed text-soft">
        {t(`${kind}Text.layout`)} {id && t("packages.newVersionHint")}
      </p>
      <Chooser kind={kind} isDisabled={send.isPending} onChoose={choose} />
      {choice && <Chosen choice={choice} />}
      {fault && (
        <Notice
          tone="bad"
          role="alert"
          title={fault === "empty" ? t(`${kind}Text.nothing`) : t("packages.tooLarge", limits)}
        />
      )}
      {send.isPending && <Progress sent={sent} />}
      <ErrorNotice error={unreadable ?? send.error} title={t("packages.notUploaded")} />
      <div className="flex justify-end gap-2">
        <Button onPress={cancel}>{t("common.cancel")}</Button>
        <Button
          tone="primary"
          isDisabled={!choice || fault !== undefined || refused}
          isPending={send.isPending}
          onPress={() => choice && send.mutate(choice)}
        >
          {t("packages.upload")}
        </Button>
      </div>
    </Dialog>
  );
}

interface ChooserProps {
  kind: Kind;
  isDisabled: boolean;
  onChoose: (choice: Choice | Promise<Choice>) => void;
}

function Chooser({ kind, isDisabled, onChoose }: ChooserProps) {
  const { t } = useTranslation();
  return (
    <DropZone
      aria-label={t("packages.drop")}
      isDisabled={isDisabled}
      onDrop={({ items }) => onChoose(fromDrop(kind, items))}
      className="flex flex-col items-center gap-4 rounded-xl border border-dashed border-edge px-4 py-8 text-center data-drop-target:border-accent data-drop-target:bg-accent-wash"
    >
      <p className="text-soft">{t("packages.drop")}</p>
      <div className="flex flex-wrap justify-center gap-2">
        <FileTrigger acceptDirectory onSelect={(files) => onChoose(fromFolder(kind, files))}>
          <Button isDisabled={isDisabled}>
            <Folder />
            {t("packages.chooseFolder")}
          </Button>
        </FileTrigger>
        <FileTrigger onSelect={(files) => files?.[0] && onChoose(fromFile(files[0]))}>
          <Button isDisabled={isDisabled}>
            <FileArchive />
            {t("packages.chooseArchive")}
          </Button>
        </FileTrigger>
      </div>
    </DropZone>
  );
}

function Chosen({ choice }: { choice: Choice }) {
  const { t } = useTranslation();
  return (
    <p role="status" className="flex flex-wrap items-center gap-x-3 gap-y-1">
      {choice.type === "folder" ? <Folder /> : <FileArchive />}
      <span className="font-medium wrap-anywhere">{choice.name}</span>
      <span className="text-soft">
        {choice.type === "folder" && `${t("packages.fileCount", { count: choice.entries.length })} · `}
        {fileSize(choice.bytes)}
      </span>
    </p>
  );
}

/** `sent` is the part of the bundle that has left. Packing comes before it, and the server's checks after. */
function Progress({ sent }: { sent: number | undefined }) {
  const { t } = useTranslation();
  const step = sent === undefined ? "packing" : sent < 1 ? "sending" : "checking";
  return (
    <ProgressBar
      value={sent}
      maxValue={1}
      isIndeterminate={step !== "sending"}
      className="flex flex-col gap-1.5"
    >
      <Label className="text-xs text-soft">{t(`packages.${step}`)}</Label>
      <Bar fraction={sent ?? 0} />
    </ProgressBar>
  );
}
