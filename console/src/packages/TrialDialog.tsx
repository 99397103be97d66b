import { useState } from "react";
import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Badge } from "../ui/Badge.tsx";
import { Button } from "../ui/Button.tsx";
import { Checkbox } from "../ui/Checkbox.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { exampleOf, isObject } from "./example.ts";
import { Fold } from "./Fold.tsx";
import type { Source } from "./kinds.ts";
import { runTrial, type Trial } from "./runTrial.ts";

const CODE = "[&_textarea]:font-mono";
const OUTPUT = "verbatim max-h-64 w-full overflow-y-auto rounded-lg bg-wash px-3 py-2.5";

function isJsonObject(text: string): boolean {
  try {
    return isObject(JSON.parse(text));
  } catch {
    return false;
  }
}

interface Props {
  tool: Schemas["FunctionTool"];
  source: Source;
  onClose: () => void;
}

export function TrialDialog({ tool, source, onClose }: Props) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const [text, setText] = useState(() => JSON.stringify(exampleOf(tool.input_schema), null, 2));
  const [path, setPath] = useState("/volume/tmp/input.txt");
  const [content, setContent] = useState("");
  const [online, setOnline] = useState(false);
  const [stop] = useState(() => new AbortController());
  const trial = useAction({
    run: () =>
      runTrial(
        workspace.id,
        {
          source,
          tool: tool.name,
          arguments: text,
          files: content ? { [path.trim()]: content } : {},
          network: { type: online ? "unrestricted" : "none" },
        },
        stop.signal,
      ),
  });
  const close = () => {
    stop.abort();
    onClose();
  };
  return (
    <Dialog title={t("trial.title", { name: tool.name })} wide onClose={close}>
      <p className="-mt-2 leading-relaxed text-soft">{t("trial.lead")}</p>
      <Form onSubmit={() => trial.isPending || trial.mutate()}>
        <Field
          label={t("trial.arguments")}
          rows={6}
          spellCheck="false"
          autoFocus
          className={CODE}
          value={text}
          onChange={setText}
          validate={(typed) => isJsonObject(typed) || t("trial.notJson")}
        />
        <Fold title={t("trial.options")}>
          <Field label={t("trial.path")} value={path} onChange={setPath} />
          <Field
            label={t("trial.content")}
            hint={t("trial.contentHint")}
            rows={4}
            className={CODE}
            value={content}
            onChange={setContent}
          />
          <Checkbox label={t("trial.network")} isSelected={online} onChange={setOnline} />
        </Fold>
        <div className="flex justify-end gap-2">
          <Button onPress={close}>{t("trial.close")}</Button>
          <Button type="submit" tone="primary" isPending={trial.isPending}>
            {t("trial.run")}
          </Button>
        </div>
      </Form>
      <ErrorNotice error={trial.error} />
      {trial.data && <Outcome trial={trial.data} />}
    </Dialog>
  );
}

const reveal = (element: HTMLElement | null) => void element?.scrollIntoView({ block: "nearest" });

function Outcome({ trial: { content, is_error, log, duration_ms } }: { trial: Trial }) {
  const { t, i18n } = useTranslation();
  return (
    <div ref={reveal} className="flex scroll-mb-6 flex-col gap-4 border-t pt-5">
      <p role="status" className="flex items-center gap-3 text-soft">
        <Badge tone={is_error ? "bad" : "good"}>{t(is_error ? "trial.failed" : "trial.succeeded")}</Badge>
        {t("trial.duration", { ms: duration_ms.toLocaleString(i18n.language) })}
      </p>
      <section aria-label={t("trial.result")} className="flex flex-col items-start gap-1.5">
        <h3 className="font-medium">{t("trial.result")}</h3>
        {content.length === 0 && <p className="text-soft">{t("trial.noResult")}</p>}
        {content.map((block, at) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: blocks have no id, and never move
          <Block key={at} block={block} />
        ))}
      </section>
      <section aria-label={t("trial.log")} className="flex flex-col gap-1.5">
        <h3 className="font-medium">{t("trial.log")}</h3>
        {log ? <pre className={OUTPUT}>{log}</pre> : <p className="text-soft">{t("trial.noLog")}</p>}
      </section>
    </div>
  );
}

function Block({ block }: { block: Trial["content"][number] }) {
  const { t } = useTranslation();
  if ("text" in block) return <pre className={OUTPUT}>{block.text}</pre>;
  const address = `data:${block.media_type};base64,${block.data}`;
  return <img src={address} alt={t("call.image")} className="max-h-80 rounded-lg border" />;
}
