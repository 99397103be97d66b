import type { Strings } from "../translation.ts";

export const webhooks = {
  title: ["Webhooks", "Webhook 一覧"],
  lead: [
    "Tell your own systems when a Session waits for a person, or a Run ends.",
    "Session が対応待ちになったときや Run が終わったときに、外部のシステムへ通知します。",
  ],
  new: ["New webhook", "Webhook を作成"],
  none: ["No webhooks yet", "Webhook はまだありません"],
  noneHint: [
    "Roost posts a signed notice to a URL of yours. It holds no message, arguments or result.",
    "指定した URL に、署名付きの通知を送信します。メッセージ、引数、結果は含まれません。",
  ],
  url: ["URL", "送信先の URL"],
  urlHint: [
    "A public https:// address, unless this server allows the host.",
    "https:// で始まる公開 URL を指定します（サーバーが個別に許可したホストを除く）。",
  ],
  nameHint: ["Optional. Without one, the host is shown.", "任意。省略するとホスト名が表示されます。"],
  events: ["Sent when", "通知するタイミング"],
  state: ["State", "状態"],
  on: ["On", "有効"],
  off: ["Off", "無効"],
  made: ["Webhook created", "Webhook を作成しました"],
  madeHint: [
    "Your receiver verifies each delivery with this secret, using any Standard Webhooks library.",
    "受信側では、このシークレットと Standard Webhooks のライブラリで通知の署名を検証します。",
  ],
  secret: ["Signing secret", "署名シークレット"],
  edit: ["Edit…", "編集…"],
  editTitle: ["Edit this webhook", "Webhook の編集"],
  turnOn: ["Turn on", "有効にする"],
  turnedOn: ["Webhook turned on", "Webhook を有効にしました"],
  turnOff: ["Turn off…", "無効にする…"],
  turnOffTitle: ["Turn off “{{name}}”?", "「{{name}}」を無効にしますか？"],
  turnOffLoses: [
    "Its pending deliveries fail. What happens while it is off is never sent.",
    "送信待ちの通知は失敗として扱われます。無効の間に起きたことは、後からも通知されません。",
  ],
  confirmTurnOff: ["Turn off", "無効にする"],
  turnedOff: ["Webhook turned off", "Webhook を無効にしました"],
  isOff: ["This webhook is turned off", "この Webhook は無効です"],
  isOffHint: [
    "Nothing is sent or resent until it is turned on. A receiver that answers 410 turns it off too.",
    "有効にするまで、送信も再送も行われません。受信側が 410 を返した場合も無効になります。",
  ],
  delete: ["Delete…", "削除…"],
  deleteTitle: ["Delete “{{name}}”?", "「{{name}}」を削除しますか？"],
  deleteLoses: [
    "Its secret, its pending deliveries and its delivery log are deleted. This cannot be undone.",
    "シークレット、送信待ちの通知、送信履歴が削除されます。この操作は取り消せません。",
  ],
  deleted: ["Webhook deleted", "Webhook を削除しました"],
  gone: ["There is no such webhook", "Webhook が見つかりません"],
  goneHint: [
    "It was deleted, or it is in a Workspace that you are not in.",
    "削除されたか、参加していない Workspace のものです。",
  ],
} satisfies Strings;

export const webhookTopic = {
  approval: ["A call waits for approval", "承認待ちの発生"],
  input: ["A form waits for an answer", "フォームの回答待ちの発生"],
  completed: ["A Run completes", "Run の完了"],
  failed: ["A Run fails", "Run の失敗"],
} satisfies Strings;

export const deliveries = {
  title: ["Deliveries", "送信履歴"],
  lead: ["The past 30 days, newest first.", "過去 30 日分を新しい順に表示します。"],
  event: ["Event", "Event"],
  status: ["Status", "状態"],
  all: ["All", "すべて"],
  pending: ["Pending", "送信待ち"],
  delivered: ["Delivered", "送信済み"],
  failed: ["Failed", "失敗"],
  next: ["Next attempt:", "次の試行："],
  attempts: ["Attempts", "試行"],
  tried_one: ["{{count}} attempt · {{answer}}", "{{count}} 回 · {{answer}}"],
  tried_other: ["{{count}} attempts · {{answer}}", "{{count}} 回 · {{answer}}"],
  noAttempt: ["None", "なし"],
  noAnswer: ["No answer", "応答なし"],
  refresh: ["Refresh", "更新"],
  resend: ["Resend", "再送"],
  resent: ["Queued to be sent again", "再送を受け付けました"],
  none: ["Nothing has been sent yet", "送信履歴はまだありません"],
  noneHint: [
    "Each delivery is listed here, with its attempts.",
    "通知を送信すると、各試行の結果とともにここに表示されます。",
  ],
  noMatch: ["No delivery has this status", "この状態の通知はありません"],
  noMatchHint: ["Choose another status, or All.", "別の状態か「すべて」を選んでください。"],
} satisfies Strings;
