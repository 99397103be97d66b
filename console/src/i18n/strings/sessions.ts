import type { Strings } from "../translation.ts";

export const status = {
  idle: ["Idle", "待機中"],
  working: ["Working", "処理中"],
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
  noneHint: [
    "Start one to talk to an Agent. Sessions that your backends start through the API appear here too.",
    "Session を開始して、Agent と会話しましょう。API から開始された Session もここに表示されます。",
  ],
  noMore: ["No Sessions on this page", "このページに Session はありません"],
  noMoreHint: ["The ones that were here have been deleted.", "ここにあった Session は削除されました。"],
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

export const noAgent = {
  title: ["There is no Agent yet", "Agent がまだありません"],
  restart: [
    "Restart the server with a model in one of these ways, and Roost makes a starter Agent for you.",
    "次のいずれかの方法でモデルを指定してサーバーを再起動すると、最初の Agent が自動で作成されます。",
  ],
  anthropic: ["With an Anthropic API key", "Anthropic の API キーを使う"],
  openai: ["With an OpenAI API key", "OpenAI の API キーを使う"],
  url: ["With an OpenAI-compatible server, such as Ollama", "Ollama などの OpenAI 互換サーバーを使う"],
  local: [
    "With a GGUF file or a Hugging Face model, run by Roost",
    "GGUF ファイルや Hugging Face のモデルを Roost で動かす",
  ],
  api: [
    "Or publish an Agent of your own through the API, starting with POST /v1/agents. It will appear here.",
    "API（POST /v1/agents）で独自の Agent を公開することもできます。公開した Agent はここに表示されます。",
  ],
} satisfies Strings;

export const session = {
  tabs: ["Session", "Session"],
  conversation: ["Conversation", "会話"],
  events: ["Event", "Event"],
  copyJson: ["Copy JSON", "JSON をコピー"],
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
