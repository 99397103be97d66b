import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { ChevronLeft, RefreshCw, Send } from "lucide-react";
import { useEffect } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api, body } from "../api/client.ts";
import { usePages } from "../api/paging.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { formatDuration } from "../conversation/duration.ts";
import { Missing } from "../shell/Fallbacks.tsx";
import { BACK_LINK, Page, TopBar } from "../shell/Page.tsx";
import { useSearchParams } from "../shell/search.ts";
import { useFollowWorkspace } from "../shell/workspace.ts";
import { Badge } from "../ui/Badge.tsx";
import { Button } from "../ui/Button.tsx";
import { Notice } from "../ui/Notice.tsx";
import { Section } from "../ui/Section.tsx";
import { Select } from "../ui/Select.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { WebhookActions } from "./WebhookActions.tsx";
import { nameOf, ofWebhook, TOPICS, WEBHOOKS, type Webhook } from "./webhook.ts";

type Delivery = Schemas["Delivery"];

const REFRESH_MS = 2000;
const STATUSES = ["pending", "delivered", "failed"] as const;
const TONES = { pending: "wait", delivered: "good", failed: "bad" } as const;

export function DeliveriesPage() {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const { webhookId: id } = useParams({ from: "/member/settings/webhooks/$webhookId" });
  const {
    data: webhook,
    error,
    refetch,
  } = useQuery({
    queryKey: [...WEBHOOKS, "one", id],
    queryFn: () => body(api.GET("/v1/webhooks/{webhook_id}", { params: ofWebhook({ id }) })),
  });
  useFollowWorkspace(webhook?.workspace_id);
  const gone = hasStatus(error, 400, 404);
  if (gone || !webhook) {
    return (
      <>
        <TopBar />
        {gone && <Missing title={t("webhooks.gone")} text={t("webhooks.goneHint")} />}
        {!gone && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
      </>
    );
  }
  return (
    <Page
      title={nameOf(webhook)}
      lead={webhook.url}
      back={
        <Link to="/settings/webhooks" className={BACK_LINK}>
          <ChevronLeft />
          {t("webhooks.title")}
        </Link>
      }
      action={
        <WebhookActions
          webhook={webhook}
          onDeleted={() => navigate({ to: "/settings/webhooks", replace: true })}
        />
      }
    >
      {!webhook.enabled && (
        <div className="mb-6">
          <Notice tone="wait" title={t("webhooks.isOff")}>
            {t("webhooks.isOffHint")}
          </Notice>
        </div>
      )}
      <Deliveries webhook={webhook} />
    </Page>
  );
}

function Deliveries({ webhook }: { webhook: Webhook }) {
  const { t } = useTranslation();
  const [search, change] = useSearchParams();
  const status = STATUSES.find((each) => each === search.status);
  const deliveries = usePages([...WEBHOOKS, "deliveries", webhook.id, status], (page) =>
    api.GET("/v1/webhooks/{webhook_id}/deliveries", {
      params: { ...ofWebhook(webhook), query: { ...page, status } },
    }),
  );
  const refresh = useAction({ run: async () => {}, refresh: [WEBHOOKS] });
  const { refetch } = deliveries;
  const pending = deliveries.data?.some((delivery) => delivery.status === "pending");
  useEffect(() => {
    if (!pending) return;
    const timer = setInterval(() => document.hidden || refetch({ cancelRefetch: false }), REFRESH_MS);
    return () => clearInterval(timer);
  }, [pending, refetch]);
  return (
    <Section title={t("deliveries.title")} lead={t("deliveries.lead")}>
      <div className="mb-4 flex items-end justify-between gap-3">
        <Select
          label={t("deliveries.status")}
          className="w-44"
          options={(["all", ...STATUSES] as const).map((value) => ({
            value,
            label: t(`deliveries.${value}`),
          }))}
          value={status ?? "all"}
          onChange={(value) => change({ status: value === "all" ? undefined : value })}
        />
        <Button isPending={refresh.isPending} onPress={() => refresh.mutate()}>
          <RefreshCw />
          {t("deliveries.refresh")}
        </Button>
      </div>
      <Table
        label={t("deliveries.title")}
        rows={deliveries}
        rowKey={({ id }) => id}
        columns={[
          {
            header: t("deliveries.event"),
            cell: ({ notice: { type, timestamp, data } }) => (
              <>
                <Link
                  to="/sessions/$sessionId/events"
                  params={{ sessionId: data.session_id }}
                  search={{ seq: String(data.seq) }}
                  className="rounded text-accent hover:underline"
                >
                  {t(TOPICS[type])}
                </Link>
                <Time value={timestamp} seconds className="block text-xs font-normal text-soft" />
              </>
            ),
          },
          {
            header: t("deliveries.status"),
            cell: ({ status, next_attempt_at: next }) => (
              <div className="@max-xl:text-right">
                <Badge tone={TONES[status]}>{t(`deliveries.${status}`)}</Badge>
                {next && (
                  <p className="mt-1 text-xs text-soft">
                    {t("deliveries.next")} <Time value={next} seconds />
                  </p>
                )}
              </div>
            ),
          },
          { header: t("deliveries.attempts"), cell: (delivery) => <Attempts delivery={delivery} /> },
        ]}
        actions={(delivery) => <Resend webhook={webhook} delivery={delivery} />}
        empty={
          <Blank
            icon={Send}
            title={t(status ? "deliveries.noMatch" : "deliveries.none")}
            text={t(status ? "deliveries.noMatchHint" : "deliveries.noneHint")}
          />
        }
      />
    </Section>
  );
}

function Attempts({ delivery: { id, attempts } }: { delivery: Delivery }) {
  const { t, i18n } = useTranslation();
  const last = attempts.at(-1);
  if (!last) return <span className="text-soft">{t("deliveries.noAttempt")}</span>;
  const answer = (status: number | null) => (status ? `HTTP ${status}` : t("deliveries.noAnswer"));
  return (
    <details className="@max-xl:text-right @xl:w-64">
      <summary className="cursor-pointer rounded py-0.5">
        {t("deliveries.tried", { count: attempts.length, answer: answer(last.status) })}
      </summary>
      <ol className="mt-1 flex flex-col gap-1 text-xs">
        {attempts.map(({ at, status, error, duration_ms }) => (
          <li key={at}>
            <Time value={at} seconds className="text-soft" />
            {` · ${answer(status)} · ${formatDuration(duration_ms, i18n.language)}`}
            {error && <p className="text-bad wrap-anywhere">{error}</p>}
          </li>
        ))}
      </ol>
      <p className="verbatim mt-1 text-xs text-soft">{`webhook-id: ${id}`}</p>
    </details>
  );
}

function Resend({ webhook, delivery }: { webhook: Webhook; delivery: Delivery }) {
  const { t } = useTranslation();
  const path = { webhook_id: webhook.id, delivery_id: delivery.id };
  const resend = useAction({
    run: (_, once) =>
      api.POST("/v1/webhooks/{webhook_id}/deliveries/{delivery_id}/resend", {
        params: { path },
        headers: once(path),
      }),
    refresh: [WEBHOOKS],
    done: t("deliveries.resent"),
    toastError: true,
  });
  return (
    <Button
      tone="quiet"
      isDisabled={!webhook.enabled}
      isPending={resend.isPending}
      onPress={() => resend.mutate()}
    >
      {t("deliveries.resend")}
    </Button>
  );
}
