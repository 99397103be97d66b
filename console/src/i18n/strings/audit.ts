import type { Strings } from "../translation.ts";

export const audit = {
  lead: [
    "Who did what in this organization, over the past year.",
    "この組織で誰が何をしたかを、過去 1 年分さかのぼって確認できます。",
  ],
  all: ["All", "すべて"],
  category: ["Category", "カテゴリ"],
  management: ["Management", "管理"],
  session: ["Session", "Session"],
  authentication: ["Sign-in", "ログイン"],
  action: ["Action", "操作"],
  result: ["Result", "結果"],
  success: ["Succeeded", "成功"],
  denied: ["No permission", "権限なし"],
  actor: ["Actor", "実行者"],
  issuer: ["Issued by", "発行者"],
  subject: ["Subject", "対象"],
  subjectId: ["Subject ID", "対象の ID"],
  workspace: ["Workspace", "Workspace"],
  from: ["From", "開始日"],
  to: ["To", "終了日"],
  time: ["Time", "日時"],
  run: ["Run", "Run"],
  request: ["Request ID", "リクエスト ID"],
  ip: ["IP address", "IP アドレス"],
  userAgent: ["User agent", "ユーザーエージェント"],
  details: ["Details", "詳細"],
  only: ["Filter by {{what}}", "この{{what}}で絞り込む"],
  clear: ["Clear filters", "絞り込みを解除"],
  refresh: ["Refresh", "更新"],
  none: ["Nothing matches", "該当する記録はありません"],
  noneHint: ["Try fewer filters, or a longer period.", "条件を減らすか、期間を広げてください。"],
  deleted: ["(deleted)", "（削除済み）"],
  apiKey: ["API key", "API キー"],
  sessionToken: ["A Session token", "Session トークン"],
  operator: ["The server's operator", "サーバーの運用者"],
  system: ["Roost", "Roost"],
  operatorRole: ["an Operator", "オペレーター"],
  admin: ["an administrator", "管理者"],
  member: ["a Member", "一般 Member "],
} satisfies Strings;

/** By the action's name on the wire. */
export const auditAction = {
  org_created: [
    "{{actor}} created the organization {{subject}}",
    "{{actor}} が組織 {{subject}} を作成しました",
  ],
  org_renamed: ["{{actor}} renamed the organization", "{{actor}} が組織の名前を変更しました"],
  org_member_added: ["{{actor}} joined the organization", "{{actor}} が組織に参加しました"],
  org_member_role_set: [
    "{{actor}} made {{subject}} {{role}} of the organization",
    "{{actor}} が {{subject}} を組織の{{role}}にしました",
  ],
  org_member_renamed: ["{{actor}} changed their name", "{{actor}} が自分の名前を変更しました"],
  org_member_removed: [
    "{{actor}} removed {{subject}} from the organization",
    "{{actor}} が {{subject}} を組織から外しました",
  ],
  invitation_created: ["{{actor}} invited {{subject}}", "{{actor}} が {{subject}} を招待しました"],
  invitation_renewed: [
    "{{actor}} renewed the invitation of {{subject}}",
    "{{actor}} が {{subject}} の招待を再発行しました",
  ],
  invitation_revoked: [
    "{{actor}} revoked the invitation {{subject}}",
    "{{actor}} が招待 {{subject}} を取り消しました",
  ],
  workspace_created: [
    "{{actor}} created the Workspace {{subject}}",
    "{{actor}} が Workspace {{subject}} を作成しました",
  ],
  workspace_renamed: [
    "{{actor}} renamed the Workspace {{subject}}",
    "{{actor}} が Workspace {{subject}} の名前を変更しました",
  ],
  workspace_budget_set: [
    "{{actor}} set the monthly budget of the Workspace {{subject}}",
    "{{actor}} が Workspace {{subject}} の月間予算を設定しました",
  ],
  workspace_budget_read: [
    "{{actor}} read the monthly budget of the Workspace {{subject}}",
    "{{actor}} が Workspace {{subject}} の月間予算を表示しました",
  ],
  workspace_deleted: [
    "{{actor}} deleted the Workspace {{subject}}",
    "{{actor}} が Workspace {{subject}} を削除しました",
  ],
  workspace_member_added: [
    "{{actor}} added {{subject}} to {{workspace}} as {{role}}",
    "{{actor}} が {{subject}} を {{workspace}} の{{role}}として追加しました",
  ],
  workspace_member_role_set: [
    "{{actor}} made {{subject}} {{role}} of {{workspace}}",
    "{{actor}} が {{subject}} を {{workspace}} の{{role}}にしました",
  ],
  workspace_member_removed: [
    "{{actor}} removed {{subject}} from {{workspace}}",
    "{{actor}} が {{subject}} を {{workspace}} から外しました",
  ],
  api_key_created: [
    "{{actor}} created the API key {{subject}}",
    "{{actor}} が API キー {{subject}} を作成しました",
  ],
  api_key_taken_over: [
    "{{actor}} took over the API key {{subject}}",
    "{{actor}} が API キー {{subject}} を引き継ぎました",
  ],
  api_key_revoked: [
    "{{actor}} revoked the API key {{subject}}",
    "{{actor}} が API キー {{subject}} を取り消しました",
  ],
  agent_created: ["{{actor}} created the Agent {{subject}}", "{{actor}} が Agent {{subject}} を作成しました"],
  agent_renamed: [
    "{{actor}} renamed the Agent {{subject}}",
    "{{actor}} が Agent {{subject}} の名前を変更しました",
  ],
  agent_published: [
    "{{actor}} published the Agent version {{subject}}",
    "{{actor}} が Agent のバージョン {{subject}} を公開しました",
  ],
  config_checked: ["{{actor}} checked an Agent's config", "{{actor}} が Agent の設定を検証しました"],
  agent_origins_set: [
    "{{actor}} set the allowed origins of the Agent {{subject}}",
    "{{actor}} が Agent {{subject}} の許可するオリジンを設定しました",
  ],
  agent_token_scopes_set: [
    "{{actor}} set the default token scopes of the Agent {{subject}}",
    "{{actor}} が Agent {{subject}} のトークンの既定のスコープを設定しました",
  ],
  agent_deleted: ["{{actor}} deleted the Agent {{subject}}", "{{actor}} が Agent {{subject}} を削除しました"],
  model_provider_created: [
    "{{actor}} created the model provider {{subject}}",
    "{{actor}} がモデルプロバイダー {{subject}} を作成しました",
  ],
  model_provider_updated: [
    "{{actor}} changed the model provider {{subject}}",
    "{{actor}} がモデルプロバイダー {{subject}} を変更しました",
  ],
  model_greeted: [
    "{{actor}} sent a model a test message",
    "{{actor}} がモデルにテストメッセージを送信しました",
  ],
  model_provider_tried: [
    "{{actor}} tested a model provider",
    "{{actor}} がモデルプロバイダーの接続をテストしました",
  ],
  model_provider_deleted: [
    "{{actor}} deleted the model provider {{subject}}",
    "{{actor}} がモデルプロバイダー {{subject}} を削除しました",
  ],
  vault_created: ["{{actor}} created the Vault {{subject}}", "{{actor}} が Vault {{subject}} を作成しました"],
  vault_updated: ["{{actor}} changed the Vault {{subject}}", "{{actor}} が Vault {{subject}} を変更しました"],
  vault_deleted: ["{{actor}} deleted the Vault {{subject}}", "{{actor}} が Vault {{subject}} を削除しました"],
  oauth_client_created: [
    "{{actor}} created the OAuth client {{subject}}",
    "{{actor}} が OAuth クライアント {{subject}} を作成しました",
  ],
  oauth_client_updated: [
    "{{actor}} changed the OAuth client {{subject}}",
    "{{actor}} が OAuth クライアント {{subject}} を変更しました",
  ],
  oauth_client_deleted: [
    "{{actor}} deleted the OAuth client {{subject}}",
    "{{actor}} が OAuth クライアント {{subject}} を削除しました",
  ],
  webhook_created: [
    "{{actor}} created the webhook {{subject}}",
    "{{actor}} が Webhook {{subject}} を作成しました",
  ],
  webhook_taken_over: [
    "{{actor}} took over the webhook {{subject}}",
    "{{actor}} が Webhook {{subject}} を引き継ぎました",
  ],
  webhook_updated: [
    "{{actor}} changed the webhook {{subject}}",
    "{{actor}} が Webhook {{subject}} を変更しました",
  ],
  webhook_deleted: [
    "{{actor}} deleted the webhook {{subject}}",
    "{{actor}} が Webhook {{subject}} を削除しました",
  ],
  webhook_deliveries_listed: [
    "{{actor}} listed the deliveries of the webhook {{subject}}",
    "{{actor}} が Webhook {{subject}} の送信履歴を表示しました",
  ],
  webhook_delivery_resent: [
    "{{actor}} resent a delivery of the webhook {{subject}}",
    "{{actor}} が Webhook {{subject}} の通知を再送しました",
  ],
  vault_credential_created: [
    "{{actor}} added the Credential {{subject}}",
    "{{actor}} が Credential {{subject}} を追加しました",
  ],
  vault_credential_renamed: [
    "{{actor}} renamed the Credential {{subject}}",
    "{{actor}} が Credential {{subject}} の名前を変更しました",
  ],
  vault_credential_replaced: [
    "{{actor}} replaced the secret of the Credential {{subject}}",
    "{{actor}} が Credential {{subject}} のシークレットを差し替えました",
  ],
  vault_credential_checked: [
    "{{actor}} checked the Credential {{subject}}",
    "{{actor}} が Credential {{subject}} の接続を確認しました",
  ],
  vault_credential_reconnected: [
    "{{actor}} reconnected the Credential {{subject}}",
    "{{actor}} が Credential {{subject}} を再接続しました",
  ],
  vault_credential_refreshed: [
    "{{actor}} refreshed the token of the Credential {{subject}}",
    "{{actor}} が Credential {{subject}} のトークンを更新しました",
  ],
  vault_credential_refresh_refused: [
    "{{actor}} could not refresh the token of the Credential {{subject}}",
    "{{actor}} が Credential {{subject}} のトークンを更新できませんでした",
  ],
  mcp_tools_listed: [
    "{{actor}} listed an MCP server's Tools with the Credential {{subject}}",
    "{{actor}} が Credential {{subject}} で MCP サーバーの Tool 一覧を取得しました",
  ],
  vault_credential_used: [
    "{{actor}} used the Credential {{subject}} in a Run",
    "{{actor}} が Run で Credential {{subject}} を使用しました",
  ],
  vault_credential_scope_needed: [
    "{{actor}} found that the Credential {{subject}} needs more scopes",
    "{{actor}} が Credential {{subject}} のスコープ不足を検出しました",
  ],
  vault_credential_deleted: [
    "{{actor}} deleted the Credential {{subject}}",
    "{{actor}} が Credential {{subject}} を削除しました",
  ],
  vault_oauth_started: [
    "{{actor}} began an OAuth connection for {{subject}}",
    "{{actor}} が {{subject}} の OAuth 接続を開始しました",
  ],
  skill_published: [
    "{{actor}} uploaded a version of the Skill {{subject}}",
    "{{actor}} が Skill {{subject}} のバージョンをアップロードしました",
  ],
  skill_renamed: [
    "{{actor}} renamed the Skill {{subject}}",
    "{{actor}} が Skill {{subject}} の表示名を変更しました",
  ],
  skill_deleted: ["{{actor}} deleted the Skill {{subject}}", "{{actor}} が Skill {{subject}} を削除しました"],
  function_published: [
    "{{actor}} uploaded a version of the Function {{subject}}",
    "{{actor}} が Function {{subject}} のバージョンをアップロードしました",
  ],
  function_renamed: [
    "{{actor}} renamed the Function {{subject}}",
    "{{actor}} が Function {{subject}} の表示名を変更しました",
  ],
  function_deleted: [
    "{{actor}} deleted the Function {{subject}}",
    "{{actor}} が Function {{subject}} を削除しました",
  ],
  function_tried: [
    "{{actor}} tried the Function {{subject}}",
    "{{actor}} が Function {{subject}} を試しに実行しました",
  ],
  rate_set: ["{{actor}} set a rate", "{{actor}} が料金を設定しました"],
  rate_deleted: ["{{actor}} deleted a rate", "{{actor}} が料金を削除しました"],
  master_key_rotated: ["{{actor}} rotated the master key", "{{actor}} がマスターキーを更新しました"],
  session_created: [
    "{{actor}} started the Session {{subject}}",
    "{{actor}} が Session {{subject}} を開始しました",
  ],
  session_renamed: [
    "{{actor}} renamed the Session {{subject}}",
    "{{actor}} が Session {{subject}} のラベルを変更しました",
  ],
  session_deleted: [
    "{{actor}} deleted the Session {{subject}}",
    "{{actor}} が Session {{subject}} を削除しました",
  ],
  session_vault_added: [
    "{{actor}} added a Vault to the Session {{subject}}",
    "{{actor}} が Session {{subject}} に Vault を追加しました",
  ],
  session_token_created: ["{{actor}} created a Session token", "{{actor}} が Session トークンを作成しました"],
  session_token_revoked: [
    "{{actor}} revoked a Session token",
    "{{actor}} が Session トークンを取り消しました",
  ],
  message_sent: [
    "{{actor}} sent a message to the Session {{subject}}",
    "{{actor}} が Session {{subject}} にメッセージを送信しました",
  ],
  run_retried: [
    "{{actor}} retried a failed Run of the Session {{subject}}",
    "{{actor}} が Session {{subject}} の失敗した Run を再試行しました",
  ],
  run_cancelled: [
    "{{actor}} stopped a Run of the Session {{subject}}",
    "{{actor}} が Session {{subject}} の Run を停止しました",
  ],
  approval_resolved: [
    "{{actor}} answered a request for approval in the Session {{subject}}",
    "{{actor}} が Session {{subject}} の承認依頼に回答しました",
  ],
  approval_expired: [
    "{{actor}} denied a Tool call that nobody answered in the Session {{subject}}",
    "{{actor}} が Session {{subject}} で回答のなかった Tool の呼び出しを拒否しました",
  ],
  session_allowance_granted: [
    "{{actor}} allowed the Tool {{tool}} for the rest of the Session {{subject}}",
    "{{actor}} が Session {{subject}} で Tool {{tool}} を常に許可しました",
  ],
  session_allowance_revoked: [
    "{{actor}} made the Tool {{tool}} ask for approval again in the Session {{subject}}",
    "{{actor}} が Session {{subject}} で Tool {{tool}} の常時許可を取り消しました",
  ],
  session_allowances_listed: [
    "{{actor}} listed the Tools allowed for the Session {{subject}}",
    "{{actor}} が Session {{subject}} で常に許可されている Tool を表示しました",
  ],
  session_inbox_listed: ["{{actor}} opened the Inbox", "{{actor}} が受信トレイを表示しました"],
  session_request_read: [
    "{{actor}} read what the model saw in the Session {{subject}}",
    "{{actor}} が Session {{subject}} でモデルに渡した内容を表示しました",
  ],
  session_exported: [
    "{{actor}} exported the Session {{subject}}",
    "{{actor}} が Session {{subject}} をエクスポートしました",
  ],
  session_forked: [
    "{{actor}} forked the Session {{subject}}",
    "{{actor}} が Session {{subject}} から分岐を作成しました",
  ],
  session_replayed: [
    "{{actor}} replayed the Session {{subject}}",
    "{{actor}} が Session {{subject}} をリプレイしました",
  ],
  session_comparison_read: [
    "{{actor}} compared the replay {{subject}} with its original",
    "{{actor}} がリプレイ {{subject}} と元の Session の比較を表示しました",
  ],
  session_budget_set: [
    "{{actor}} set the budget of the Session {{subject}}",
    "{{actor}} が Session {{subject}} の予算を設定しました",
  ],
  session_budget_read: [
    "{{actor}} read the budget of the Session {{subject}}",
    "{{actor}} が Session {{subject}} の予算を表示しました",
  ],
  session_messages_searched: ["{{actor}} searched the conversations", "{{actor}} が会話を検索しました"],
  input_resolved: [
    "{{actor}} responded to a form in the Session {{subject}}",
    "{{actor}} が Session {{subject}} のフォームに応答しました",
  ],
  input_expired: [
    "{{actor}} closed a form that nobody answered in the Session {{subject}}",
    "{{actor}} が Session {{subject}} で回答のなかったフォームを締め切りました",
  ],
  session_client_added: [
    "{{actor}} connected the app {{subject}} to a Session",
    "{{actor}} がアプリ {{subject}} を Session に接続しました",
  ],
  session_client_tools_set: [
    "{{actor}} replaced the Tools of the app {{subject}}",
    "{{actor}} がアプリ {{subject}} の Tool を差し替えました",
  ],
  session_client_removed: [
    "{{actor}} disconnected the app {{subject}} from a Session",
    "{{actor}} がアプリ {{subject}} を Session から切断しました",
  ],
  session_client_pinged: [
    "{{actor}} kept the app {{subject}} connected",
    "{{actor}} がアプリ {{subject}} の接続を延長しました",
  ],
  session_client_call_acked: [
    "{{actor}} took on a Tool call for the app {{subject}}",
    "{{actor}} がアプリ {{subject}} への Tool の呼び出しを受け付けました",
  ],
  session_client_call_answered: [
    "{{actor}} answered a Tool call for the app {{subject}}",
    "{{actor}} がアプリ {{subject}} への Tool の呼び出しに結果を返しました",
  ],
  attachment_uploaded: [
    "{{actor}} uploaded an attachment to the Session {{subject}}",
    "{{actor}} が Session {{subject}} に添付ファイルをアップロードしました",
  ],
  volume_file_written: [
    "{{actor}} uploaded a file to the Volume of the Session {{subject}}",
    "{{actor}} が Session {{subject}} の Volume にファイルをアップロードしました",
  ],
  volume_file_deleted: [
    "{{actor}} deleted a file or folder from the Volume of the Session {{subject}}",
    "{{actor}} が Session {{subject}} の Volume からファイルまたはフォルダーを削除しました",
  ],
  volume_deleted: [
    "{{actor}} deleted the Volume of the Session {{subject}}",
    "{{actor}} が Session {{subject}} の Volume を削除しました",
  ],
  sandbox_suspended: [
    "{{actor}} suspended the Sandbox {{sandbox}} of the Session {{subject}}",
    "{{actor}} が Session {{subject}} の Sandbox {{sandbox}} を一時停止しました",
  ],
  sandbox_retired: [
    "{{actor}} retired the Sandbox {{sandbox}} of the Session {{subject}}",
    "{{actor}} が Session {{subject}} の Sandbox {{sandbox}} を廃止しました",
  ],
  sandbox_archive_deleted: [
    "{{actor}} deleted a Sandbox's Archive from the Session {{subject}}",
    "{{actor}} が Session {{subject}} の Sandbox の Archive を削除しました",
  ],
  login: ["{{actor}} signed in", "{{actor}} がログインしました"],
  login_refused: ["{{actor}} refused a sign-in", "{{actor}} がログインを拒否しました"],
  logout: ["{{actor}} signed out", "{{actor}} がログアウトしました"],
  password_changed: ["{{actor}} changed their password", "{{actor}} がパスワードを変更しました"],
  password_reset_issued: [
    "{{actor}} issued a password reset link for {{subject}}",
    "{{actor}} が {{subject}} のパスワード再設定リンクを発行しました",
  ],
  password_reset: ["{{actor}} reset their password", "{{actor}} がパスワードを再設定しました"],
} satisfies Strings;

/** For the entries whose action alone does not choose the sentence. */
export const auditCase = {
  allowed: [
    "{{actor}} allowed a Tool call in the Session {{subject}}",
    "{{actor}} が Session {{subject}} で Tool の呼び出しを許可しました",
  ],
  edited: [
    "{{actor}} changed a Tool call's arguments and allowed it in the Session {{subject}}",
    "{{actor}} が Session {{subject}} で Tool の呼び出しを、引数を変更して許可しました",
  ],
  denied: [
    "{{actor}} denied a Tool call in the Session {{subject}}",
    "{{actor}} が Session {{subject}} で Tool の呼び出しを拒否しました",
  ],
  submitted: [
    "{{actor}} answered a form in the Session {{subject}}",
    "{{actor}} が Session {{subject}} のフォームに回答しました",
  ],
  declined: [
    "{{actor}} declined a form in the Session {{subject}}",
    "{{actor}} が Session {{subject}} のフォームへの回答を辞退しました",
  ],
  triedPlatform: [
    "{{actor}} tried the platform package {{package}}",
    "{{actor}} がプラットフォームのパッケージ {{package}} を試しに実行しました",
  ],
  added: ["{{actor}} added {{subject}} to the organization", "{{actor}} が {{subject}} を組織に追加しました"],
  signedInAs: ["{{actor}} signed in as {{subject}}", "{{actor}} が {{subject}} としてログインしました"],
  refusedSignInAs: [
    "{{actor}} refused a sign-in as {{subject}}",
    "{{actor}} が {{subject}} としてのログインを拒否しました",
  ],
  unknown: ["{{actor}} performed {{action}}", "{{actor}} が {{action}} を実行しました"],
  unknownOn: [
    "{{actor}} performed {{action}} on {{subject}}",
    "{{actor}} が {{subject}} に対して {{action}} を実行しました",
  ],
  refused: [
    "{{actor}} was refused for lack of the permission {{permission}}",
    "{{actor}} が権限 {{permission}} のない操作を試み、拒否されました",
  ],
} satisfies Strings;
