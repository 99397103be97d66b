import { api } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";

export type Webhook = Schemas["Webhook"];
export type Topic = Webhook["events"][number];

/** The key of each one's string. A key cannot hold a dot. */
export const TOPICS = {
  "approval.requested": "webhookTopic.approval",
  "input.requested": "webhookTopic.input",
  "run.completed": "webhookTopic.completed",
  "run.failed": "webhookTopic.failed",
} as const satisfies Record<Topic, string>;

export const WEBHOOKS = ["webhooks"];

/** Never the whole URL, whose path may be a secret of the receiver's. */
export const nameOf = ({ display_name, url }: Webhook) =>
  display_name || url.replace(/^\w+:\/\/(?:[^/?#]*@)?([^/?#]*).*/s, "$1");

export const ofWebhook = ({ id }: { id: string }) => ({ path: { webhook_id: id } });

export const takeOver = (webhook: Webhook) =>
  api.POST("/v1/webhooks/{webhook_id}/take-over", { params: ofWebhook(webhook) });
