import { useState } from "react";
import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { fileSize } from "../ui/fileSize.ts";
import { Section } from "../ui/Section.tsx";
import { Table } from "../ui/Table.tsx";

const AT_FIRST = 20;

export function Files({ files }: { files: Schemas["PackageFile"][] }) {
  const { t } = useTranslation();
  const [shown, setShown] = useState(AT_FIRST);
  const total = fileSize(files.reduce((sum, { size }) => sum + size, 0));
  return (
    <Section
      title={t("packages.files")}
      lead={`${t("packages.fileCount", { count: files.length })} · ${total}`}
    >
      <Table
        label={t("packages.files")}
        rows={{
          data: files.slice(0, shown),
          hasNextPage: shown < files.length,
          fetchNextPage: () => setShown(shown * 5),
        }}
        rowKey={({ path }) => path}
        columns={[
          { header: t("packages.path"), cell: ({ path }) => path },
          {
            header: "SHA-256",
            cell: ({ sha256 }) => (
              <code title={sha256} className="text-xs text-soft">
                {sha256.slice(0, 12)}
              </code>
            ),
          },
          { header: t("packages.size"), cell: ({ size }) => fileSize(size), numeric: true },
        ]}
        empty={null}
      />
    </Section>
  );
}
