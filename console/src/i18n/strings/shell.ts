import type { Strings } from "../translation.ts";

export const shell = {
  navigation: ["Main", "メイン"],
  skip: ["Skip to the content", "本文へ移動"],
  goTo: ["Go to…", "検索して移動…"],
  goToSearch: ["Find a page or a recent Session", "ページや最近の Session を検索"],
  goToNone: ["Nothing matches", "該当する項目はありません"],
  menu: ["Menu", "メニュー"],
  recent: ["Recent", "最近の Session"],
  account: ["Account", "アカウント"],
  language: ["Language", "言語"],
  manageWorkspaces: ["Manage Workspaces", "Workspace を管理"],
  lostWorkspace: ["You no longer have access to {{name}}", "{{name}} にアクセスできなくなりました"],
  noWorkspace: ["You are not in any Workspace", "参加している Workspace がありません"],
  noWorkspaceHint: [
    "Ask an administrator to add you to one. It will open here as soon as they do.",
    "管理者に Workspace への追加を依頼してください。追加されると、この画面に自動で表示されます。",
  ],
  noWorkspaceAdminHint: [
    "Join one of the organization's Workspaces, or create one.",
    "組織の Workspace に参加するか、新しく作成してください。",
  ],
  findAdmins: ["See who the administrators are", "管理者を確認"],
  notForOperators: ["This page is not for Operators", "このページはオペレーターには表示できません"],
  notForOperatorsHint: [
    "In this Workspace you can use Sessions, the Inbox and Search. Its administrators can change your role.",
    "この Workspace では Session、受信トレイ、検索を利用できます。ロールの変更は Workspace の管理者に依頼してください。",
  ],
  adminsOnly: ["This page is for administrators", "このページは管理者専用です"],
  adminsOnlyHint: [
    "Ask an administrator of the organization if you need something here.",
    "必要な場合は、組織の管理者に依頼してください。",
  ],
} satisfies Strings;

export const theme = {
  title: ["Theme", "テーマ"],
  system: ["Same as the system", "システムに合わせる"],
  light: ["Light", "ライト"],
  dark: ["Dark", "ダーク"],
} satisfies Strings;

export const nav = {
  vaults: ["Vaults", "Vault 一覧"],
  skills: ["Skills", "Skill 一覧"],
  functions: ["Functions", "Function 一覧"],
  volume: ["Session Volume", "Session Volume"],
  usage: ["Usage", "使用量"],
  settings: ["Settings", "設定"],
  workspace: ["Workspace", "Workspace"],
  organization: ["Organization", "組織"],
  general: ["General", "一般"],
  apiKeys: ["API keys", "API キー"],
  origins: ["Allowed origins", "許可するオリジン"],
  oauthClients: ["OAuth clients", "OAuth クライアント"],
  members: ["Members", "Member 一覧"],
  workspaces: ["Workspaces", "Workspace 一覧"],
  rates: ["Rates", "料金表"],
  audit: ["Audit log", "監査ログ"],
  profile: ["Name and password", "名前とパスワード"],
} satisfies Strings;
