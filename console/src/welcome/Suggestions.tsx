import { useQuery } from "@tanstack/react-query";
import { Calculator, Hand, ListChecks } from "lucide-react";
import { Button } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { newestVersionQuery } from "../api/queries.ts";

interface Props {
  agentId: string;
  isDisabled: boolean;
  onPick: (message: string) => void;
}

/** First messages for the starter agent, each offered only while it has the tools for it. */
export function Suggestions({ agentId, isDisabled, onPick }: Props) {
  const { t } = useTranslation();
  const { data: newest } = useQuery(newestVersionQuery(agentId));
  const config = newest?.items[0]?.config;
  if (!config?.mcp?.some(({ url }) => url === "roost://starter")) return null;
  const hasPython = config.functions?.some(
    ({ source }) => source.type === "platform" && source.package === "python",
  );
  const suggestions = [
    ["python", Calculator, hasPython],
    ["form", ListChecks, config.builtin?.ask_user],
    ["approval", Hand, true],
  ] as const;
  return (
    <section aria-labelledby="suggestions" className="flex flex-col gap-2">
      <h2 id="suggestions" className="font-medium">
        {t("welcome.suggestions")}
      </h2>
      {suggestions.map(
        ([name, Icon, isOffered]) =>
          isOffered && (
            <Button
              key={name}
              isDisabled={isDisabled}
              onPress={() => onPick(t(`welcome.${name}Message`))}
              className="flex gap-3 rounded-xl border bg-card p-3 text-left transition hover:bg-side disabled:opacity-60"
            >
              <Icon className="mt-0.5 text-accent" />
              <span>
                <span className="block font-medium">{t(`welcome.${name}`)}</span>
                <span className="text-soft">{t(`welcome.${name}Message`)}</span>
              </span>
            </Button>
          ),
      )}
    </section>
  );
}
