import type { Strings } from "../translation.ts";

export const keys = {
  lead: [
    "A backend uses an API key to call this Workspace.",
    "バックエンドからこの Workspace を呼び出すためのキーです。",
  ],
  new: ["New API key", "新しい API キー"],
  none: ["No API keys yet", "API キーはまだありません"],
  noneHint: [
    "Create one for each backend, with only the permissions that it needs.",
    "バックエンドごとに、必要な権限だけを持つキーを作成してください。",
  ],
  label: ["Label", "ラベル"],
  labelHint: ["Say what will use it.", "用途がわかる名前を付けてください。"],
  permissions: ["Permissions", "権限"],
  permissionsHint: [
    "They cannot be changed later. “manage” does not include “read”.",
    "権限はあとから変更できません。manage に read は含まれません。",
  ],
  forSessions: ["For running Sessions", "Session の実行用"],
  readOnly: ["Read only", "読み取り専用"],
  all: ["All", "すべて"],
  some: ["{{held}} of {{total}}", "{{total}} 件中 {{held}} 件"],
  lastUsed: ["Last used", "最終使用"],
  unused: ["Not yet", "未使用"],
  expires: ["Expires", "有効期限"],
  never: ["Never", "無期限"],
  expired: ["Expired", "期限切れ"],
  revoked: ["Revoked", "取り消し済み"],
  secret: ["API key", "API キー"],
  made: ["API key created", "API キーを作成しました"],
  madeHint: [
    "Keep it on your server. Give a browser a Session token instead.",
    "キーはサーバー側で保管してください。ブラウザーには代わりに Session トークンを渡します。",
  ],
  revoke: ["Revoke…", "取り消す…"],
  confirmRevoke: ["Revoke", "取り消す"],
  revokeTitle: ["Revoke “{{name}}”?", "「{{name}}」を取り消しますか？"],
  revokeLoses: [
    "The key stops working at once, as do the Session tokens that it issued. This cannot be undone.",
    "このキーと、このキーで発行した Session トークンは、ただちに使えなくなります。元に戻すことはできません。",
  ],
  revokeDone: ["API key revoked", "API キーを取り消しました"],
} satisfies Strings;

export const tokens = {
  open: ["Session tokens…", "Session トークン…"],
  title: ["Session tokens", "Session トークン"],
  lead: [
    "A token opens this Session and nothing else. It stops working if whoever issued it loses access.",
    "この Session だけにアクセスできるトークンです。発行者がアクセス権を失うと、トークンも使えなくなります。",
  ],
  new: ["New token", "新しいトークン"],
  none: ["No tokens", "トークンはありません"],
  noneHint: [
    "Issue one to let an app or an end user into this Session.",
    "アプリやエンドユーザーにこの Session を使ってもらうには、トークンを発行します。",
  ],
  scopes: ["Scopes", "スコープ"],
  allButRisky: ["All but approving and deleting", "承認と削除を除くすべて"],
  separator: ["; ", "、"],
  issuer: ["Issued by", "発行者"],
  issued: ["Issued", "発行日時"],
  lifetime: ["Valid for", "有効期間"],
  issue: ["Issue", "発行"],
  close: ["Close", "閉じる"],
  secret: ["Session token", "Session トークン"],
  made: ["Token issued", "トークンを発行しました"],
  madeHint: [
    "A web page can use it only from an origin that the Agent allows.",
    "Web ページから使う場合は、そのオリジンを Agent で許可しておく必要があります。",
  ],
  revokeTitle: ["Revoke this token?", "このトークンを取り消しますか？"],
  revokeLoses: [
    "Whoever holds it is disconnected at once. This cannot be undone.",
    "このトークンによる接続は、ただちに切断されます。元に戻すことはできません。",
  ],
  revokeDone: ["Token revoked", "トークンを取り消しました"],
} satisfies Strings;

export const scope = {
  read_messages: ["Read messages and forms", "メッセージとフォームの閲覧"],
  read: ["Read the whole conversation", "会話全体の閲覧"],
  chat: ["Send messages and stop Runs", "メッセージの送信と Run の停止"],
  approve: ["Allow or deny Tool calls", "Tool 呼び出しの許可・拒否"],
  app_tools: ["Provide App Tools", "アプリの Tool の提供"],
  read_files: ["Read files", "ファイルの閲覧"],
  write_files: ["Change files", "ファイルの変更"],
  rename: ["Rename the Session", "ラベルの変更"],
  delete: ["Delete the Session", "Session の削除"],
} satisfies Strings;

export const scopeHint = {
  read: ["Also Thinking, and Tools’ arguments and results.", "Thinking、Tool の引数と結果も含みます。"],
  approve: [
    "An end user could then allow their own requests, such as a refund.",
    "エンドユーザーが、返金などの自分の依頼を自分で許可できるようになります。",
  ],
} satisfies Strings;

export const origins = {
  lead: [
    "The websites whose pages may call an Agent’s Sessions directly, with a Session token, and what a token may do by default. Backends and this console need no entry.",
    "Session トークンを使って、ブラウザーから Agent の Session を直接呼び出せる Web サイトと、トークンの既定のスコープを指定します。バックエンドやこのコンソールの登録は不要です。",
  ],
  agent: ["Agent", "Agent"],
  none: ["None", "なし"],
  any: ["Any website", "すべての Web サイト"],
  noAgent: ["No Agents yet", "Agent はまだありません"],
  noAgentHint: [
    "Each Agent has its own list, which appears here.",
    "Agent を作成すると、ここで Agent ごとに設定できます。",
  ],
  edit: ["Edit the origins and scopes of {{name}}", "{{name}} のオリジンとスコープを編集"],
  scopes: ["Default token scopes", "トークンの既定のスコープ"],
  scopesHint: [
    "For new tokens that name no scopes. Tokens already issued keep theirs.",
    "スコープを指定せずに発行するトークンに適用されます。発行済みのトークンは変わりません。",
  ],
  hint: [
    "One to a line, up to {{max}}. * allows any website.",
    "1 行に 1 つ、最大 {{max}} 件まで入力できます。* はすべての Web サイトを許可します。",
  ],
  invalid: [
    "“{{entry}}” is not an origin. Write it as https://app.example.com, with no path or wildcard.",
    "「{{entry}}」はオリジンの形式ではありません。パスやワイルドカードを含めず、https://app.example.com のように入力してください。",
  ],
  tooMany: ["An Agent can have up to {{max}} origins.", "オリジンは最大 {{max}} 件までです。"],
} satisfies Strings;
