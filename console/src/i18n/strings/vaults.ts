import type { Strings } from "../translation.ts";

export const vaults = {
  lead: [
    "A Vault holds the Credentials of one customer or team. A Session uses only the Vaults it starts with.",
    "Vault には、顧客やチームごとの Credential を保管します。Session が使うのは、開始時に選んだ Vault だけです。",
  ],
  new: ["New Vault", "新しい Vault"],
  search: ["Search Vaults", "Vault を検索"],
  searchBy: ["Search by name, ID or external ID", "名前、ID、外部 ID で検索"],
  empty: ["No Vaults yet", "Vault はまだありません"],
  emptyHint: [
    "Create one to keep the tokens that an Agent's MCP servers ask for.",
    "Vault を作成すると、Agent の MCP サーバーに必要なトークンを保管できます。",
  ],
  noMatch: ["No Vault matches", "該当する Vault はありません"],
  noMatchHint: [
    "Try part of a name, or a whole external ID.",
    "名前の一部か、外部 ID の全体を入力してください。",
  ],
  unnamed: ["Unnamed", "名前なし"],
  externalId: ["External ID", "外部 ID"],
  externalIdHint: [
    "Optional. The customer's ID in your own system, so that a backend can find this Vault.",
    "任意。自社システムの顧客 ID などを入れておくと、バックエンドからこの Vault を検索できます。",
  ],
  externalIdTaken: ["Another Vault has this external ID.", "この外部 ID は別の Vault で使われています。"],
  edit: ["Edit Vault", "Vault を編集"],
  copyId: ["Copy Vault ID", "Vault の ID をコピー"],
  delete: ["Delete Vault", "Vault を削除"],
  deleteTitle: ["Delete this Vault?", "この Vault を削除しますか？"],
  deleteText: [
    "{{name}} and all its Credentials are deleted. Sessions that use it lose that access at once.",
    "{{name}} とその中の Credential をすべて削除します。使用中の Session は、すぐにアクセスできなくなります。",
  ],
  deleted: ["The Vault was deleted", "Vault を削除しました"],
  gone: ["There is no such Vault", "Vault が見つかりません"],
  goneHint: [
    "It may have been deleted, or belong to a Workspace that you are not in.",
    "削除されたか、参加していない Workspace の Vault である可能性があります。",
  ],
} satisfies Strings;

export const credentials = {
  title: ["Credentials", "Credential"],
  add: ["Add Credential", "Credential を追加"],
  empty: ["No Credentials yet", "Credential はまだありません"],
  emptyHint: [
    "Add a token for an MCP server, or connect with OAuth.",
    "MCP サーバーのトークンを追加するか、OAuth で接続してください。",
  ],
  kind: ["Kind", "種類"],
  static_bearer: ["Bearer token", "Bearer トークン"],
  header: ["Headers", "ヘッダー"],
  oauth: ["OAuth", "OAuth 接続"],
  forMcp: ["For an MCP server", "MCP サーバー用"],
  mcpHeaders: ["MCP headers", "MCP 用のヘッダー"],
  forMcpHeaders: [
    "For an MCP server that wants x-api-key or Basic",
    "x-api-key や Basic 認証を使う MCP サーバー用",
  ],
  httpHeaders: ["HTTP API headers", "HTTP API 用のヘッダー"],
  forHttp: ["For an HTTP API that a Function calls", "Function が呼び出す HTTP API 用"],
  status: ["Status", "状態"],
  active: ["Active", "有効"],
  reconnect_required: ["Reconnect required", "再接続が必要"],
  insufficient_scope: ["Needs more scopes", "スコープが不足"],
  scopeHint: [
    "The server refused a request. Reconnect to allow what it asks for.",
    "サーバーがリクエストを拒否しました。再接続して、追加のアクセスを許可してください。",
  ],
  lastUsed: ["Last used", "最終使用"],
  neverUsed: ["Never", "未使用"],
  target: ["MCP server URL", "MCP サーバーの URL"],
  targetHint: ["Exactly as the Agent has it.", "Agent の設定とまったく同じ URL を入力します。"],
  notUrl: ["Enter a URL that begins with https://.", "https:// で始まる URL を入力してください。"],
  origins: ["Origins", "オリジン"],
  originsHint: [
    "One to a line. The headers go nowhere else.",
    "1 行に 1 つ。ヘッダーはここにだけ送信されます。",
  ],
  token: ["Token", "トークン"],
  secretHint: ["Stored encrypted, and never shown again.", "暗号化して保存され、再表示はできません。"],
  notAscii: ["Use only ASCII letters, digits and symbols.", "半角の英数字と記号で入力してください。"],
  headerName: ["Header name", "ヘッダー名"],
  headerValue: ["Value", "値"],
  headerTwice: ["Another header has this name.", "同じ名前のヘッダーがすでにあります。"],
  addHeader: ["Add header", "ヘッダーを追加"],
  removeHeader: ["Remove header", "ヘッダーを削除"],
  taken: [
    "This Vault already has a Credential for that address. Replace its secret instead.",
    "この接続先の Credential はすでにこの Vault にあります。そのシークレットを差し替えてください。",
  ],
  rename: ["Rename", "名前を変更"],
  replace: ["Replace secret", "シークレットを差し替え"],
  replaceText: [
    "Sessions that use {{name}} send the new secret from their next request on.",
    "{{name}} を使用中の Session は、次のリクエストから新しいシークレットを送信します。",
  ],
  replaceConfirm: ["Replace", "差し替える"],
  replaced: ["The secret was replaced", "シークレットを差し替えました"],
  deleteTitle: ["Delete this Credential?", "この Credential を削除しますか？"],
  deleteText: [
    "Sessions stop sending {{name}} at once. The service that issued it accepts it until you revoke it there.",
    "Session はすぐに {{name}} を送信しなくなります。発行元のサービスでは、取り消すまで有効なままです。",
  ],
} satisfies Strings;

export const vaultChoice = {
  title: ["Vaults", "Vault"],
  hint: [
    "Optional, up to {{most}}. The Agent's Tools use the Credentials in them.",
    "任意、最大 {{most}} 件。Agent の Tool は、選んだ Vault の Credential を使います。",
  ],
  more: ["There are more. Search to find them.", "ほかにもあります。検索して絞り込んでください。"],
  remove: ["Remove {{name}}", "{{name}} を外す"],
  missing: ["No Credential for {{server}}", "{{server}} の Credential がありません"],
  missingHint: [
    "No chosen Vault has one for {{url}}. If that server needs one, the Agent will not get its Tools.",
    "{{url}} の Credential を持つ Vault が選ばれていません。認証が必要なサーバーの場合、その Tool は使えません。",
  ],
  doubled: ["More than one Credential for {{server}}", "{{server}} の Credential が重複しています"],
  doubledHint: [
    "Keep only one of these Vaults: {{vaults}}",
    "次の Vault のうち、1 つだけを選んでください: {{vaults}}",
  ],
  narrow: [
    "The Credential for {{server}} needs more scopes",
    "{{server}} の Credential はスコープが不足しています",
  ],
  narrowHint: [
    "Until it is reconnected in {{vaults}}, that server may refuse some of its Tools.",
    "{{vaults}} で再接続するまで、このサーバーの一部の Tool は拒否されることがあります。",
  ],
  lapsed: [
    "The Credential for {{server}} must be reconnected",
    "{{server}} の Credential は再接続が必要です",
  ],
  lapsedHint: [
    "Until it is reconnected in {{vaults}}, the Agent will not get that server's Tools.",
    "{{vaults}} で再接続するまで、このサーバーの Tool は使えません。",
  ],
} satisfies Strings;
