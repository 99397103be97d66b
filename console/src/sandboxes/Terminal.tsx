import { useMemo } from "react";
import { useTranslation } from "react-i18next";
import { Revealed } from "../conversation/Arguments.tsx";
import { parseToolName } from "../conversation/toolName.ts";
import { type Call, textOf } from "../log/transcript.ts";
import { screen } from "./screen.ts";

const GLIMPSE_LINES = 8;

/** The command of a Sandbox's `exec`, unless it is unfinished or waits to be read in full and approved. */
export function commandOf({ name, state, arguments: json }: Call): string | undefined {
  const { source, tool } = parseToolName(name);
  if (source !== "sandbox" || tool !== "exec" || state === "preparing" || state === "awaiting") return;
  const command: unknown = JSON.parse(json)?.command;
  return typeof command === "string" ? command : undefined;
}

/** A command and what it prints: the last lines, or all that is kept once the call is `open`. */
export function Terminal({ command, call, open }: { command: string; call: Call; open: boolean }) {
  const { t } = useTranslation();
  const { output, result } = call;
  const lines = useMemo(() => {
    const pieces = [output?.text, result && textOf(result)].map((text) => screen(text ?? "").trimEnd());
    return pieces.filter(Boolean).flatMap((text) => text.split("\n"));
  }, [output, result]);
  const shown = open ? lines : lines.slice(-GLIMPSE_LINES);
  return (
    <div className="verbatim border-t bg-side">
      <div className="flex gap-2 px-3.5 py-2.5">
        <span aria-hidden className="text-accent before:content-['$']" />
        <code className={`min-w-0 ${open ? "" : "line-clamp-3"}`}>
          <Revealed text={command} />
        </code>
      </div>
      {shown.length > 0 && (
        // A reversed column keeps its end in view, until the reader scrolls away from it.
        <div
          role="log"
          aria-label={t("terminal.output")}
          aria-live="off"
          tabIndex={open ? 0 : undefined}
          className={`-mt-1.5 flex flex-col-reverse px-3.5 pb-2.5 -outline-offset-2 ${open ? "max-h-96 overflow-y-auto" : "max-h-56 overflow-hidden"}`}
        >
          <div>
            {(shown.length < lines.length || output?.truncated) && (
              <p className="font-sans text-xs leading-6 text-soft select-none">{t("terminal.earlier")}</p>
            )}
            <samp className="block text-ink/85">{shown.join("\n")}</samp>
          </div>
        </div>
      )}
    </div>
  );
}
