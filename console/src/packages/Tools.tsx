import { Play } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { Button } from "../ui/Button.tsx";
import { Section } from "../ui/Section.tsx";
import { Fold } from "./Fold.tsx";
import { Json } from "./Json.tsx";
import type { Source } from "./kinds.ts";
import { TrialDialog } from "./TrialDialog.tsx";

type Tool = Schemas["FunctionTool"];

export function Tools({ tools, source }: { tools: Tool[]; source: Source }) {
  const { t } = useTranslation();
  const [tried, setTried] = useState<Tool>();
  return (
    <Section title={t("packages.tools")}>
      <div className="divide-y rounded-2xl border bg-card">
        {tools.map((tool) => (
          <article key={tool.name} aria-label={tool.name} className="px-4 py-3">
            <div className="flex items-center justify-between gap-4">
              <h3 className="verbatim font-semibold">{tool.name}</h3>
              <Button onPress={() => setTried(tool)}>
                <Play />
                {t("trial.try")}
              </Button>
            </div>
            <p className="my-1 leading-relaxed whitespace-pre-wrap wrap-anywhere">{tool.description}</p>
            <Schema title={t("packages.inputSchema")} schema={tool.input_schema} />
            <Schema title={t("packages.outputSchema")} schema={tool.output_schema} />
          </article>
        ))}
      </div>
      {tried && <TrialDialog tool={tried} source={source} onClose={() => setTried(undefined)} />}
    </Section>
  );
}

function Schema({ title, schema }: { title: string; schema: object }) {
  if (Object.keys(schema).length === 0) return null;
  return (
    <Fold title={title}>
      <Json label={title} value={schema} />
    </Fold>
  );
}
