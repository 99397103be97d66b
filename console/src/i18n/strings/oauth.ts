import type { Strings } from "../translation.ts";

export const oauth = {
  connect: ["Connect with OAuth", "OAuth で接続"],
  connectLead: [
    "You sign in at the service and allow access. Roost keeps the tokens in this Vault and refreshes them.",
    "接続先のサービスにログインして、アクセスを許可します。トークンはこの Vault に保存され、自動で更新されます。",
  ],
  continue: ["Continue", "続ける"],
  client: ["OAuth client", "OAuth クライアント"],
  automatic: ["Register automatically", "自動で登録"],
  automaticHint: [
    "For an MCP server that allows dynamic registration",
    "動的クライアント登録に対応した MCP サーバー向け",
  ],
  usedFor: ["Used for", "用途"],
  forMcp: ["An MCP server", "MCP サーバーへの接続"],
  forHttp: ["An HTTP API", "HTTP API の呼び出し"],
  target: ["MCP server URL", "MCP サーバーの URL"],
  targetHint: ["Exactly as the Agent has it.", "Agent の設定とまったく同じ URL を入力します。"],
  origins: ["Origins", "オリジン"],
  originsHint: [
    "One to a line. The token goes nowhere else.",
    "1 行に 1 つ。トークンはここにだけ送信されます。",
  ],
  notUrl: ["Enter a URL that begins with https://.", "https:// で始まる URL を入力してください。"],
  taken: [
    "This Vault already has a Credential for that address. Reconnect or delete that one.",
    "この接続先の Credential はすでにこの Vault にあります。再接続するか、削除してください。",
  ],
  reconnect: ["Reconnect", "再接続"],
  check: ["Check", "接続を確認"],
  connected: ["{{name}} is connected", "{{name}} に接続しました"],
  denied: ["Access to {{name}} was not allowed", "{{name}} へのアクセスは許可されませんでした"],
  deniedHint: ["Nothing in the Vault has changed.", "Vault の内容は変更されていません。"],
  failed: ["{{name}} could not be connected", "{{name}} に接続できませんでした"],
  noCode: ["The service sent back no code.", "サービスから認可コードが返されませんでした。"],
  otherIssuer: [
    "The answer did not come from the service that was asked. Start again from the Vault.",
    "認可を依頼したサービスからの応答であることを確認できませんでした。Vault からやり直してください。",
  ],
  spent: [
    "This attempt is over. Start again from the Vault.",
    "この接続手続きはすでに終了しています。Vault からやり直してください。",
  ],
  unknown: ["This connection did not begin in this tab", "このタブで開始された接続ではありません"],
  unknownHint: [
    "Start again from the Vault, and stay in one tab until you are back.",
    "Vault からやり直し、完了するまで同じタブで操作してください。",
  ],
  backToVault: ["Back to the Vault", "Vault に戻る"],
  toVaults: ["Go to Vaults", "Vault 一覧へ"],
} satisfies Strings;

export const oauthCheck = {
  connected: ["The MCP server accepts {{name}}", "{{name}} で MCP サーバーに接続できました"],
  rejected: ["The MCP server rejects {{name}}", "{{name}} は MCP サーバーに拒否されました"],
  reconnect_required: ["{{name}} must be reconnected", "{{name}} は再接続が必要です"],
} satisfies Strings;

export const oauthClients = {
  lead: [
    "Apps that you have registered with a service yourself. Choose one when you connect a Credential.",
    "接続先のサービスに登録済みのアプリです。Credential を接続するときに選択できます。",
  ],
  add: ["Add OAuth client", "OAuth クライアントを追加"],
  edit: ["Edit", "編集"],
  editTitle: ["Edit OAuth client", "OAuth クライアントを編集"],
  empty: ["No OAuth clients yet", "OAuth クライアントはまだありません"],
  emptyHint: [
    "You need one for an HTTP API, or for an MCP server that does not let Roost register itself.",
    "HTTP API や、自動登録に対応していない MCP サーバーに接続するときに必要です。",
  ],
  server: ["Authorization server", "認可サーバー"],
  authorizationEndpoint: ["Authorization endpoint", "認可エンドポイント"],
  tokenEndpoint: ["Token endpoint", "トークンエンドポイント"],
  clientId: ["Client ID", "クライアント ID"],
  method: ["Authentication", "認証方式"],
  client_secret_basic: ["Secret in a Basic header", "シークレット（Basic 認証）"],
  client_secret_post: ["Secret in the request body", "シークレット（リクエスト本文）"],
  none: ["No secret", "シークレットなし"],
  secret: ["Client secret", "クライアントシークレット"],
  secretHint: ["Stored encrypted, and never shown again.", "暗号化して保存され、再表示はできません。"],
  keepSecret: ["Leave it empty to keep the current one.", "変更しない場合は空欄のままにします。"],
  scopes: ["Scopes", "スコープ"],
  scopesHint: ["Separated by spaces.", "スペースで区切ります。"],
  params: ["Extra authorization parameters", "認可リクエストの追加パラメーター"],
  paramsHint: ["One name=value to a line.", "1 行に 1 つ、name=value の形式で入力します。"],
  redirectUri: ["Redirect URI", "リダイレクト URI"],
  redirectUriHint: [
    "Give this to the service when you register an app.",
    "サービスにアプリを登録するときに、この URI を指定します。",
  ],
  deleteTitle: ["Delete this OAuth client?", "この OAuth クライアントを削除しますか？"],
  deleteText: [
    "Roost forgets {{name}} and its secret. The app stays registered with the service.",
    "{{name}} とそのシークレットを Roost から削除します。サービス側のアプリ登録は残ります。",
  ],
  inUse: [
    "A Credential uses this client. Delete that Credential first.",
    "このクライアントを使用している Credential があります。先にその Credential を削除してください。",
  ],
} satisfies Strings;
