import type { Strings } from "../translation.ts";

export const status = {
  idle: ["Idle", "待機中"],
  working: ["Working", "処理中"],
  waiting: ["Waiting", "対応待ち"],
  approval: ["Needs approval", "要承認"],
  input: ["Needs an answer", "要回答"],
} satisfies Strings;

export const sessions = {
  title: ["Sessions", "Session 一覧"],
  lead: [
    "Every conversation in this Workspace, whoever started it.",
    "この Workspace のすべての会話を表示しています。",
  ],
  "new": ["New Session", "新しい Session"],
  back: ["Back to Sessions", "Session 一覧に戻る"],
  label: ["Label", "ラベル"],
  agent: ["Agent", "Agent"],
  version: ["v{{version}}", "v{{version}}"],
  startedBy: ["Started by", "開始者"],
  started: ["Started", "開始日時"],
  status: ["Status", "状態"],
  member: ["Member", "Member"],
  apiKey: ["API key", "API キー"],
  untitled: ["Untitled Session", "無題の Session"],
  newer: ["Newer", "前へ"],
  older: ["Older", "次へ"],
  none: ["No Sessions yet", "Session はまだありません"],
  noneHintOperator: ["Sessions appear here as they start.", "Session が開始されると、ここに表示されます。"],
  noneHint: [
    "Start one to talk to an Agent. Sessions that your backends start through the API appear here too.",
    "Session を開始して、Agent と会話しましょう。API から開始された Session もここに表示されます。",
  ],
  noMore: ["No Sessions on this page", "このページに Session はありません"],
  noMoreHint: [
    "The ones that were here have been deleted, or no longer match.",
    "ここにあった Session は、削除されたか、条件に合わなくなりました。",
  ],
  anyState: ["All", "すべて"],
  anyAgent: ["Any Agent", "すべての Agent"],
  anyStarter: ["By anyone", "すべての開始者"],
  you: ["You", "自分"],
  revokedKey: ["Revoked API key", "取り消し済みの API キー"],
  search: ["Search by label or ID", "ラベルまたは ID で検索"],
  clear: ["Clear filters", "絞り込みを解除"],
  noMatch: ["No Session matches", "該当する Session はありません"],
  noMatchHint: ["Try other words, or fewer filters.", "検索語や絞り込みの条件を変えてみてください。"],
  noneWaiting: ["Nothing is waiting for a person", "対応待ちの Session はありません"],
  noneWaitingHint: [
    "A Session appears here when it needs an approval or an answer. The browser tab's title counts them.",
    "承認や回答が必要になった Session がここに表示されます。件数はブラウザーのタブにも表示されます。",
  ],
  badFilter: ["The filters in this address are not valid", "URL の絞り込み条件が正しくありません"],
  firstPage: ["Go to the first page", "最初のページへ"],
  waitingCount_one: [
    "{{count}} Session is waiting for a person",
    "対応待ちの Session が {{count}} 件あります",
  ],
  waitingCount_other: [
    "{{count}} Sessions are waiting for a person",
    "対応待ちの Session が {{count}} 件あります",
  ],
  stale: ["This list may be out of date", "一覧を更新できません"],
} satisfies Strings;

export const newSession = {
  lead: [
    "A Session keeps the Agent version it starts with.",
    "Session は、開始した時点の Agent のバージョンを使い続けます。",
  ],
  agentMissing: ["Choose an Agent.", "Agent を選択してください。"],
  labelHint: [
    "Optional. It helps everyone find this Session later.",
    "任意。あとで Session を探すときの目印になります。",
  ],
  start: ["Start Session", "Session を開始"],
  failed: ["The Session could not be started", "Session を開始できませんでした"],
} satisfies Strings;

export const session = {
  tabs: ["Session", "Session"],
  conversation: ["Conversation", "会話"],
  events: ["Event", "Event"],
  reconnecting: ["Connection lost. Reconnecting…", "接続が切れました。再接続しています…"],
  gone: ["This Session does not exist", "Session が見つかりません"],
  goneHint: [
    "It has been deleted, or it belongs to a Workspace that you are not in.",
    "削除されたか、参加していない Workspace の Session です。",
  ],
} satisfies Strings;

export const actions = {
  title: ["Session actions", "Session の操作"],
  rename: ["Rename…", "ラベルを変更…"],
  renameTitle: ["Rename this Session", "ラベルの変更"],
  copyId: ["Copy Session ID", "Session ID をコピー"],
  exportJsonl: ["Export as JSON Lines", "JSON Lines でエクスポート"],
  exportMarkdown: ["Export as Markdown", "Markdown でエクスポート"],
  exporting: ["Preparing the file…", "ファイルを準備しています…"],
  delete: ["Delete Session…", "Session を削除…"],
  deleteNamed: ["Delete “{{name}}”?", "「{{name}}」を削除しますか？"],
  deleteUntitled: ["Delete this Session?", "この Session を削除しますか？"],
  deleteLoses: [
    "Its conversation, Event log and files are deleted for everyone, and a Run in progress is stopped. This cannot be undone. Usage already recorded stays.",
    "会話、Event のログ、ファイルがすべて削除され、実行中の Run は停止します。この操作は取り消せません。記録済みの使用量は残ります。",
  ],
  confirmDelete: ["Delete", "削除"],
  deleted: ["Session deleted", "Session を削除しました"],
} satisfies Strings;
