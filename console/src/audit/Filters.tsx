import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { allPages } from "../api/paging.ts";
import { type Search, useSearchParams } from "../shell/search.ts";
import { Field } from "../ui/Form.tsx";
import { type Option, Select } from "../ui/Select.tsx";
import { ACTIONS } from "./wording.ts";

const ALL = "*";
const CATEGORIES = ["management", "session", "authentication"] as const;
const RESULTS = ["success", "denied"] as const;

/** The address holds the API's own filters, but for `from` and `to`: whole days in the reader's time zone. */
export function queryOf({ category, action, result, actor_id, workspace_id, subject, from, to }: Search) {
  return {
    category,
    action,
    result: RESULTS.find((each) => each === result),
    actor_id,
    workspace_id,
    subject: subject?.trim() || undefined,
    since: midnight(from, 0),
    until: midnight(to, 1),
  };
}

function midnight(day: string | undefined, daysLater: number): string | undefined {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + daysLater);
  // Out of range while a year is half typed, and NaN without a day.
  return time.getFullYear() >= 1970 && time.getFullYear() < 9999 ? time.toISOString() : undefined;
}

export function Filters() {
  const { t } = useTranslation();
  const { data: members = [] } = useQuery({
    queryKey: ["audit", "members"],
    queryFn: () => allPages((query) => api.GET("/v1/organization/members", { params: { query } })),
  });
  const { data: workspaces = [] } = useQuery({
    queryKey: ["audit", "workspaces"],
    queryFn: () => allPages((query) => api.GET("/v1/workspaces", { params: { query } })),
  });
  const blanks = {
    actor: "",
    subject: "…",
    workspace: "…",
    sandbox: "…",
    tool: "…",
    role: `${t("audit.admin")} / ${t("audit.member")}`,
  };
  const actions = ACTIONS.map((value) => ({
    value,
    label: value,
    hint: t(`auditAction.${value}`, { replace: blanks }).replace(/^ が?/, "").trim(),
  }));
  const worded = (value: (typeof CATEGORIES | typeof RESULTS)[number]) => ({
    value,
    label: t(`audit.${value}`),
  });
  return (
    <search className="grid grid-cols-2 gap-3 @2xl:grid-cols-4">
      <Choice name="category" label={t("audit.category")} options={CATEGORIES.map(worded)} />
      <Choice name="action" label={t("audit.action")} options={actions} />
      <Choice
        name="actor_id"
        label={t("audit.actor")}
        options={members.map((each) => ({
          value: each.user_id,
          label: each.display_name || each.primary_email || each.user_id,
        }))}
      />
      <Choice
        name="workspace_id"
        label={t("audit.workspace")}
        options={workspaces.map(({ id, name }) => ({ value: id, label: name }))}
      />
      <Choice name="result" label={t("audit.result")} options={RESULTS.map(worded)} />
      <Typed name="subject" label={t("audit.subjectId")} />
      <Typed name="from" label={t("audit.from")} type="date" />
      <Typed name="to" label={t("audit.to")} type="date" />
    </search>
  );
}

function Choice({ name, label, options }: { name: string; label: string; options: Option<string>[] }) {
  const { t } = useTranslation();
  const [search, change] = useSearchParams();
  const value = search[name] || ALL;
  // An address can name what no list holds, such as an API key or a deleted workspace.
  const unlisted = value !== ALL && !options.some((option) => option.value === value);
  return (
    <Select
      label={label}
      options={[
        { value: ALL, label: t("audit.all") },
        ...(unlisted ? [{ value, label: value }] : []),
        ...options,
      ]}
      value={value}
      onChange={(chosen) => change({ [name]: chosen === ALL ? "" : chosen })}
    />
  );
}

function Typed({ name, label, type }: { name: string; label: string; type?: "date" }) {
  const [search, change] = useSearchParams();
  // The address follows a keystroke a moment late, which would move the caret.
  const [draft, setDraft] = useState<string>();
  return (
    <Field
      label={label}
      type={type}
      maxLength={200}
      value={draft ?? search[name] ?? ""}
      onChange={(text) => {
        setDraft(text);
        change({ [name]: text });
      }}
      onBlur={() => setDraft(undefined)}
    />
  );
}
