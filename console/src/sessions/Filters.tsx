import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useEffect, useEffectEvent, useState } from "react";
import { useTranslation } from "react-i18next";
import { api, inWorkspace } from "../api/client.ts";
import { allPages } from "../api/paging.ts";
import { agentsQuery } from "../api/queries.ts";
import { nameOf, workspaceMembersQuery } from "../people/queries.ts";
import { type Search, useSearchParams } from "../shell/search.ts";
import { UnlessOperator } from "../shell/UnlessOperator.tsx";
import { useIsOperator, useMe, useWorkspace } from "../shell/workspace.ts";
import { Field } from "../ui/Form.tsx";
import { type Option, Select } from "../ui/Select.tsx";
import { useWaitingCount } from "./waiting.tsx";

const ALL = "*";
const STATES = ["waiting", "working", "idle"] as const;
const TYPING_PAUSE_MS = 250;
const FIRST_PAGE = { after: undefined, before: undefined };

/** The address holds the API's own filters. */
export const filtersOf = ({ state, agent_id, created_by, search }: Search) => ({
  state: STATES.find((each) => each === state),
  agent_id: agent_id || undefined,
  created_by: created_by || undefined,
  search: search?.trim() || undefined,
});

export function Filters() {
  const { t } = useTranslation();
  const { data: agents } = useQuery({ ...agentsQuery(useWorkspace().id), enabled: !useIsOperator() });
  return (
    <search className="grid grid-cols-2 gap-2 @2xl:grid-cols-[minmax(0,1fr)_12rem_12rem]">
      <States />
      <LabelSearch />
      <UnlessOperator>
        <Choice
          name="agent_id"
          label={t("sessions.agent")}
          all={t("sessions.anyAgent")}
          options={agents?.map(({ id, name }) => ({ value: id, label: name }))}
        />
      </UnlessOperator>
      <Choice
        name="created_by"
        label={t("sessions.startedBy")}
        all={t("sessions.anyStarter")}
        options={useStarters()}
      />
    </search>
  );
}

function States() {
  const { t, i18n } = useTranslation();
  const [search] = useSearchParams();
  const waiting = useWaitingCount();
  return (
    <nav aria-label={t("sessions.status")} className="col-span-full mb-1 flex flex-wrap gap-1">
      {[undefined, ...STATES].map((state) => (
        <Link
          key={state ?? ALL}
          to="/sessions"
          search={{ ...search, ...FIRST_PAGE, state }}
          activeOptions={{ explicitUndefined: true }}
          className="flex h-8 items-center gap-1.5 rounded-full px-3 font-medium whitespace-nowrap text-soft hover:text-ink aria-[current=page]:bg-wash aria-[current=page]:text-ink pointer-coarse:h-11"
        >
          {t(state ? `status.${state}` : "sessions.anyState")}
          {state === "waiting" && waiting > 0 && (
            <span className="text-wait tabular-nums">{waiting.toLocaleString(i18n.language)}</span>
          )}
        </Link>
      ))}
    </nav>
  );
}

function LabelSearch() {
  const { t } = useTranslation();
  const [{ search = "" }, change] = useSearchParams();
  // Typed, and not yet in the address.
  const [draft, setDraft] = useState<string>();
  if (draft === search) setDraft(undefined);
  const apply = useEffectEvent(() => change({ ...FIRST_PAGE, search: draft }));
  useEffect(() => {
    if (draft === undefined) return;
    const pause = setTimeout(() => apply(), TYPING_PAUSE_MS);
    return () => clearTimeout(pause);
  }, [draft]);
  return (
    <Field
      type="search"
      label={t("sessions.search")}
      hideLabel
      placeholder={t("sessions.search")}
      autoComplete="off"
      maxLength={200}
      value={draft ?? search}
      onChange={setDraft}
      className="@max-2xl:col-span-full"
    />
  );
}

/** The reader first, then the other Members, then the keys. A revoked key's Sessions are still listed. */
function useStarters(): Option<string>[] | undefined {
  const { t } = useTranslation();
  const { id } = useWorkspace();
  const me = useMe().user.id;
  const { data: members } = useQuery(workspaceMembersQuery(id));
  const isOperator = useIsOperator();
  const { data: keys = isOperator ? [] : undefined } = useQuery({
    enabled: !isOperator,
    queryKey: ["api-keys", id, "all"],
    queryFn: () =>
      allPages((query) => api.GET("/v1/api-keys", { params: { query }, headers: inWorkspace(id) })),
  });
  if (!members || !keys) return undefined;
  return [
    ...members
      .toSorted((a, b) => Number(b.user_id === me) - Number(a.user_id === me))
      .map((member) => ({
        value: member.user_id,
        label: nameOf(member),
        hint: t(member.user_id === me ? "sessions.you" : "sessions.member"),
      })),
    ...keys.map((key) => ({
      value: key.id,
      label: key.label,
      hint: t(key.revoked_at ? "sessions.revokedKey" : "sessions.apiKey"),
    })),
  ];
}

interface ChoiceProps {
  name: string;
  label: string;
  all: string;
  options: Option<string>[] | undefined;
}

function Choice({ name, label, all, options }: ChoiceProps) {
  const { t } = useTranslation();
  const [search, change] = useSearchParams();
  const value = search[name] || ALL;
  // An address can name a deleted Agent, or someone who has left.
  const unlisted = value !== ALL && !options?.some((option) => option.value === value);
  return (
    <Select
      label={label}
      hideLabel
      options={[
        { value: ALL, label: all },
        ...(unlisted ? [{ value, label: options ? value : t("common.loading") }] : []),
        ...(options ?? []),
      ]}
      value={value}
      onChange={(chosen) => change({ ...FIRST_PAGE, [name]: chosen === ALL ? "" : chosen })}
    />
  );
}
