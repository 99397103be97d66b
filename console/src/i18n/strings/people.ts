import type { Strings } from "../translation.ts";

export const role = {
  title: ["Role", "ロール"],
  admin: ["Administrator", "管理者"],
  member: ["Member", "Member"],
  operator: ["Operator", "オペレーター"],
  organization_admin: [
    "Manages people, Workspaces and rates, and reads the audit log.",
    "Member、Workspace、料金表を管理し、監査ログを閲覧できます。",
  ],
  organization_member: [
    "Works in the Workspaces that they are added to.",
    "追加された Workspace で作業できます。",
  ],
  workspace_admin: [
    "Also manages the Workspace's Members, and may rename or delete it.",
    "Member の管理と、Workspace の名前の変更や削除もできます。",
  ],
  workspace_member: [
    "Uses and manages its Sessions, Agents, Vaults and API keys.",
    "Session、Agent、Vault、API キーを利用・管理できます。",
  ],
  workspace_operator: [
    "Reads and answers Sessions, and decides approvals. Cannot reach Agents, Vaults or API keys.",
    "Session の閲覧と応答、承認の判断ができます。Agent、Vault、API キーは扱えません。",
  ],
  left: ["Their roles in Workspaces afterwards", "変更後の Workspace でのロール"],
  noneLeft: ["They are in no Workspace.", "参加している Workspace はありません。"],
  lowered: ["No longer its administrator", "管理者ではなくなります"],
  stays: ["Given in this Workspace, so it stays", "この Workspace で付与されたため、そのまま残ります"],
  change: ["Change role…", "ロールを変更…"],
  of: ["Role of {{name}}", "{{name}} のロール"],
  lastAdmin: [
    "The organization needs an administrator. Appoint another one first.",
    "組織には管理者が 1 人以上必要です。先に別の Member を管理者にしてください。",
  ],
} satisfies Strings;

export const members = {
  lead: ["Everyone who can sign in to {{name}}.", "{{name}} にログインできる Member の一覧です。"],
  you: ["You", "自分"],
  joinedTitle: ["In the organization", "参加中"],
  joined: ["Joined", "参加日時"],
  search: ["Search by name or email", "名前またはメールアドレスで検索"],
  noMatch: ["Nobody matches", "該当する Member がいません"],
  noMatchHint: ["Try a part of their name or email.", "名前やメールアドレスの一部で検索してみてください。"],
  none: ["No Members", "Member がいません"],
  noneHint: ["Add someone, or join it yourself.", "Member を追加するか、自分で参加してください。"],
  remove: ["Remove…", "削除…"],
  removeTitle: ["Remove {{name}} from the organization?", "{{name}} を組織から削除しますか？"],
  removeText: [
    "They are signed out at once and leave every Workspace. Their Sessions stay.",
    "ただちにログアウトされ、すべての Workspace から外れます。Session は残ります。",
  ],
  confirmRemove: ["Remove", "削除"],
  removed: ["Removed {{name}}", "{{name}} を削除しました"],
} satisfies Strings;

export const handover = {
  text: [
    "Their API keys below will be revoked, and their webhooks turned off. Whatever depends on one stops.",
    "以下の API キーは取り消され、Webhook は無効になります。これらを使っているシステムは動作しなくなります。",
  ],
  choose: ["Take over, and keep working", "引き継いで使い続けるもの"],
  hint: [
    "They may still have a copy of a key that you take over, so replace it soon.",
    "引き継いだキーは本人が控えを持っている可能性があるため、早めに交換してください。",
  ],
  yours: [
    "These API keys and webhooks of yours will stop, unless another Member takes them over first",
    "ほかの Member が先に引き継がない限り、あなたの次の API キーと Webhook は停止します",
  ],
  ofKey: [
    "The webhooks that it made will be turned off. Tick any to take over and keep on.",
    "このキーで作成した Webhook は無効になります。引き継いで使い続けるものを選んでください。",
  ],
  webhook: ["Webhook to {{host}}", "{{host}} への Webhook"],
  used: ["Last used {{time}}", "最終使用 {{time}}"],
  unused: ["Never used", "未使用"],
  owner: ["Owner", "所有者"],
  noOwner: ["No owner", "所有者なし"],
  madeBy: ["Made by {{name}}", "作成者: {{name}}"],
  byKey: ["Through an API key", "API キー経由"],
  takeOver: ["Take over", "引き継ぐ"],
  done: ["You are now its owner", "引き継ぎました"],
} satisfies Strings;

export const invitations = {
  invite: ["Invite", "招待"],
  inviteTitle: ["Invite someone", "Member を招待"],
  workspaces: ["Workspaces to join, in the same role", "同じロールで参加する Workspace"],
  create: ["Create link", "リンクを作成"],
  taken: [
    "This address is already a Member's, or already invited.",
    "このメールアドレスは、すでに参加しているか招待済みです。",
  ],
  send: ["Send them this link", "このリンクを相手に送ってください"],
  sendText: [
    "Roost sends no email. Whoever opens the link joins as {{email}}. It works once, until {{until}}.",
    "Roost からメールは送信されません。リンクを開いた人が {{email}} として参加します。{{until}} まで、1 回だけ使用できます。",
  ],
  link: ["Invitation link", "招待リンク"],
  pending: ["Invited", "招待中"],
  expires: ["Link expires", "リンクの有効期限"],
  expired: ["Expired", "期限切れ"],
  renew: ["New link…", "リンクを再発行…"],
  renewTitle: ["Create a new link for {{email}}?", "{{email}} の招待リンクを再発行しますか？"],
  renewText: ["The earlier link stops working.", "以前のリンクは使用できなくなります。"],
  revoke: ["Revoke…", "招待を取り消す…"],
  revokeTitle: ["Revoke the invitation of {{email}}?", "{{email}} への招待を取り消しますか？"],
  revokeText: [
    "Its link stops working. You can invite them again.",
    "リンクは使用できなくなります。あとで招待し直すこともできます。",
  ],
  confirmRevoke: ["Revoke", "取り消す"],
  gone: [
    "This invitation has already been accepted or revoked.",
    "この招待は、すでに承諾されたか取り消されています。",
  ],
} satisfies Strings;

export const organization = {
  lead: ["What all of its Workspaces have in common.", "すべての Workspace に共通する設定です。"],
  nameHint: ["Shown in the sidebar, and to the people you invite.", "サイドバーと招待ページに表示されます。"],
  sso: ["Single sign-on", "シングルサインオン"],
  ssoOn: ["On", "有効"],
  ssoOff: ["Off", "無効"],
  ssoOnHint: [
    "Members and invited people can sign in through your identity provider.",
    "Member と招待された人は、ID プロバイダー経由でログインできます。",
  ],
  ssoOffHint: [
    "Connect an OpenID Connect provider in the server's settings to turn it on.",
    "有効にするには、サーバーの設定で OpenID Connect プロバイダーを指定してください。",
  ],
} satisfies Strings;

export const workspaces = {
  lead: [
    "Each Workspace keeps its Sessions, Agents, Vaults and API keys apart from the others.",
    "Session、Agent、Vault、API キーは Workspace ごとに分かれています。",
  ],
  new: ["New Workspace", "新しい Workspace"],
  newHint: ["You become its administrator.", "作成した人がその Workspace の管理者になります。"],
  none: ["No Workspaces", "Workspace がありません"],
  noneHint: ["Create one for each team or product.", "チームやプロダクトごとに作成しましょう。"],
  yourRole: ["Your role", "自分のロール"],
  notJoined: ["Not joined", "未参加"],
  memberLead: [
    "Every Member of this Workspace can open all of its Sessions.",
    "この Workspace の Member は、すべての Session を開けます。",
  ],
  outsiderLead: [
    "You can manage this Workspace, but must join it to see what it holds. Joining is recorded in the audit log.",
    "この Workspace の管理はできますが、内容を見るには参加が必要です。参加は監査ログに記録されます。",
  ],
  join: ["Join", "参加"],
  leave: ["Leave…", "退出…"],
  leaveTitle: ["Leave {{name}}?", "{{name}} から退出しますか？"],
  leaveText: [
    "You lose access to it until an administrator adds you again.",
    "管理者が再度追加するまで、この Workspace にはアクセスできなくなります。",
  ],
  confirmLeave: ["Leave", "退出"],
  add: ["Add a Member", "Member を追加"],
  person: ["Person", "追加する人"],
  addHint: [
    "Someone new must be invited to the organization first.",
    "新しい人は、先に組織へ招待する必要があります。",
  ],
  nobodyToAdd: [
    "Everyone is here already. Someone new must be invited to the organization first.",
    "組織の全員が参加済みです。新しい人は、先に組織へ招待する必要があります。",
  ],
  alreadyIn: ["They are already in this Workspace.", "この Member はすでに参加しています。"],
  removeTitle: ["Remove {{name}} from {{workspace}}?", "{{name}} を {{workspace}} から削除しますか？"],
  removeText: [
    "They lose access to it at once, and stay in the organization.",
    "この Workspace にはただちにアクセスできなくなりますが、組織には残ります。",
  ],
  rename: ["Rename", "名前の変更"],
  id: ["Workspace ID", "Workspace の ID"],
  idHint: ["For the API.", "API で使用します。"],
  deleteSection: ["Delete this Workspace", "Workspace の削除"],
  delete: ["Delete Workspace…", "Workspace を削除…"],
  deleteTitle: ["Delete {{name}}?", "{{name}} を削除しますか？"],
  deleteText: [
    "Its Sessions, Agents, Vaults and API keys are deleted for good. Usage already recorded stays.",
    "Session、Agent、Vault、API キーがすべて削除され、元に戻せません。記録済みの使用量は残ります。",
  ],
  typeName: ["Type its name to confirm", "確認のため Workspace の名前を入力"],
  mismatch: ["That is not this Workspace's name.", "Workspace の名前と一致しません。"],
} satisfies Strings;

export const account = {
  lead: ["You are signed in as {{email}}.", "{{email}} でログインしています。"],
  passwordLead: [
    "Changing it signs you out everywhere else, and ends the Session tokens that you issued.",
    "変更すると、ほかの端末やブラウザーからはログアウトされ、自分が発行した Session トークンも無効になります。",
  ],
  noPassword: [
    "You sign in through single sign-on, so Roost keeps no password for you.",
    "シングルサインオンでログインしているため、Roost のパスワードはありません。",
  ],
  current: ["Current password", "現在のパスワード"],
  new: ["New password", "新しいパスワード"],
  change: ["Change password", "パスワードを変更"],
  changed: ["Password changed", "パスワードを変更しました"],
  wrong: ["The current password is wrong.", "現在のパスワードが正しくありません。"],
} satisfies Strings;
