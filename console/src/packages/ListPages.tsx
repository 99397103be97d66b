import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Search } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { usePages } from "../api/paging.ts";
import { Page } from "../shell/Page.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Field } from "../ui/Form.tsx";
import { Section } from "../ui/Section.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { KINDS, type Kind, PACKAGES, platformQuery, titleOf } from "./kinds.ts";
import { UploadButton } from "./UploadDialog.tsx";

const LINK = "text-accent hover:underline";

export function SkillListPage() {
  const { t } = useTranslation();
  return (
    <Page title={t("nav.skills")} lead={t("skillText.lead")} action={<UploadButton kind="skill" />}>
      <PackageTable kind="skill" />
    </Page>
  );
}

export function FunctionListPage() {
  const { t } = useTranslation();
  return (
    <Page title={t("nav.functions")} lead={t("functionText.lead")} action={<UploadButton kind="function" />}>
      <Section title={t("packages.own")}>
        <PackageTable kind="function" />
      </Section>
      <Section title={t("packages.platform")} lead={t("packages.platformLead")}>
        <PlatformTable />
      </Section>
    </Page>
  );
}

const Description = ({ text }: { text: string }) => (
  <span className="line-clamp-2 text-soft wrap-anywhere">{text}</span>
);

function PackageTable({ kind }: { kind: Kind }) {
  const { t } = useTranslation();
  const { id } = useWorkspace();
  const [text, setText] = useState("");
  const search = text.trim() || undefined;
  const { list, page, icon } = KINDS[kind];
  const rows = usePages([...PACKAGES, kind, "list", id, search], (query) => list(id, { search, ...query }));
  return (
    <>
      <Field
        type="search"
        label={t("packages.search")}
        placeholder={t("packages.search")}
        hideLabel
        maxLength={200}
        value={text}
        onChange={setText}
        className="mb-4 sm:max-w-sm"
      />
      <Table
        label={t(`nav.${kind}s`)}
        rows={rows}
        rowKey={(row) => row.id}
        columns={[
          {
            header: t("common.name"),
            cell: (row) => (
              <Link to={page} params={{ id: row.id }} className={LINK}>
                {titleOf(row)}
              </Link>
            ),
          },
          { header: t("packages.description"), cell: (row) => <Description text={row.description} /> },
          { header: t("packages.version"), cell: (row) => `v${row.latest_version}` },
          { header: t("packages.updated"), cell: (row) => <Time value={row.updated_at} /> },
        ]}
        empty={
          search ? (
            <Blank icon={Search} title={t("packages.noMatch")} text={t("packages.noMatchHint")} />
          ) : (
            <Blank icon={icon} title={t(`${kind}Text.empty`)} text={t(`${kind}Text.layout`)} />
          )
        }
      />
    </>
  );
}

function PlatformTable() {
  const { t } = useTranslation();
  return (
    <Table
      label={t("packages.platform")}
      rows={useQuery(platformQuery)}
      rowKey={({ name }) => name}
      columns={[
        {
          header: t("common.name"),
          cell: ({ name }) => (
            <Link to="/functions/platform/$name" params={{ name }} className={LINK}>
              {name}
            </Link>
          ),
        },
        { header: t("packages.description"), cell: (row) => <Description text={row.description} /> },
        { header: t("packages.tools"), cell: (row) => row.functions.map(({ name }) => name).join(", ") },
      ]}
      empty={null}
    />
  );
}
