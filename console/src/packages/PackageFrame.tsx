import { useQuery } from "@tanstack/react-query";
import { Link, useParams } from "@tanstack/react-router";
import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { BACK_LINK, Page } from "../shell/Page.tsx";
import { useSearchParams } from "../shell/search.ts";
import { useFollowWorkspace } from "../shell/workspace.ts";
import { Select } from "../ui/Select.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { Time } from "../ui/Time.tsx";
import { KINDS, type Kind, type Package, packageQuery, titleOf } from "./kinds.ts";
import { PackageActions } from "./PackageActions.tsx";

export interface Shown {
  item: Package;
  number: number;
}

/** The page of one package. `children` shows the version that the address names, or else the latest. */
export function PackageFrame({ kind, children }: { kind: Kind; children: (shown: Shown) => ReactNode }) {
  const { t } = useTranslation();
  const { id = "" } = useParams({ strict: false });
  const [search] = useSearchParams();
  const { data, error, refetch } = useQuery(packageQuery(kind, id));
  useFollowWorkspace(data?.workspace_id);
  const gone = hasStatus(error, 400, 404);
  const item = gone ? undefined : data;
  const number =
    item && (numbersOf(item).find((each) => `${each}` === search.version) ?? item.latest_version);
  return (
    <Page
      title={item ? titleOf(item) : t(`nav.${kind}s`)}
      lead={item?.description}
      action={item && <PackageActions kind={kind} item={item} />}
      back={<BackLink kind={kind} />}
    >
      {gone && <Gone kind={kind} />}
      {!gone && !item && <Awaited error={error} refetch={refetch} />}
      {item && number && children({ item, number })}
    </Page>
  );
}

const numbersOf = ({ latest_version }: Package) =>
  Array.from({ length: latest_version }, (_, older) => latest_version - older);

export function BackLink({ kind }: { kind: Kind }) {
  const { t } = useTranslation();
  return (
    <Link to={KINDS[kind].home} className={BACK_LINK}>
      <ChevronLeft />
      {t(`nav.${kind}s`)}
    </Link>
  );
}

export function Gone({ kind }: { kind: Kind }) {
  const { t } = useTranslation();
  return <Blank icon={KINDS[kind].icon} title={t(`${kind}Text.gone`)} text={t("packages.goneHint")} />;
}

export function Awaited({ error, refetch }: { error: unknown; refetch: () => void }) {
  return error ? <Failure error={error} retry={refetch} /> : <Loading />;
}

export function VersionBar({ item, number, at, children }: Shown & { at?: string; children?: ReactNode }) {
  const { t } = useTranslation();
  const [, change] = useSearchParams();
  return (
    <div className="mb-8 flex flex-wrap items-center gap-x-4 gap-y-2">
      <Select
        label={t("packages.version")}
        hideLabel
        className="w-40"
        options={numbersOf(item).map((version) => ({
          value: `${version}`,
          label: version === item.latest_version ? t("packages.latest", { version }) : `v${version}`,
        }))}
        value={`${number}`}
        onChange={(version) => change({ version })}
      />
      <span className="mr-auto text-soft">{at && <Time value={at} />}</span>
      {children}
    </div>
  );
}
