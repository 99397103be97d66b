import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { download } from "../api/transfer.ts";
import { useAction } from "../api/useAction.ts";
import { Button } from "../ui/Button.tsx";
import { Section } from "../ui/Section.tsx";
import { Files } from "./Files.tsx";
import { PackageGrant } from "./Grant.tsx";
import { skillVersionQuery } from "./kinds.ts";
import { Awaited, PackageFrame, type Shown, VersionBar } from "./PackageFrame.tsx";

export function SkillPage() {
  return <PackageFrame kind="skill">{(shown) => <SkillVersion {...shown} />}</PackageFrame>;
}

function SkillVersion(shown: Shown) {
  const { t } = useTranslation();
  const { item, number } = shown;
  const { data: version, error, refetch } = useQuery(skillVersionQuery(item.id, number));
  const save = useAction({
    run: async () => {
      const params = { path: { skill_id: item.id, version: number } };
      const link = await body(api.GET("/v1/skills/{skill_id}/versions/{version}/bundle", { params }));
      await download(link, `${item.name}-v${number}.tar.gz`);
    },
    toastError: true,
  });
  return (
    <>
      <VersionBar {...shown} at={version?.created_at}>
        <Button isPending={save.isPending} onPress={() => save.mutate()}>
          <Download />
          {t("packages.download")}
        </Button>
      </VersionBar>
      {version ? (
        <>
          <Frontmatter fields={version.frontmatter} />
          <Files files={version.manifest} />
          <PackageGrant kind="skill" {...shown} />
        </>
      ) : (
        <Awaited error={error} refetch={refetch} />
      )}
    </>
  );
}

function Frontmatter({ fields }: { fields: Record<string, unknown> }) {
  const { t } = useTranslation();
  return (
    <Section title={t("packages.frontmatter")} lead={t("packages.frontmatterLead")}>
      <dl className="divide-y rounded-2xl border bg-card">
        {Object.entries(fields).map(([name, value]) => (
          <div key={name} className="grid gap-x-4 px-4 py-2.5 sm:grid-cols-[10rem_minmax(0,1fr)]">
            <dt className="verbatim text-soft">{name}</dt>
            <dd className="whitespace-pre-wrap wrap-anywhere">
              {typeof value === "string" ? value : JSON.stringify(value)}
            </dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}
