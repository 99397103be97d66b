import type { Strings } from "../translation.ts";

export const auth = {
  signIn: ["Sign in", "ログイン"],
  signInLead: ["Welcome back to Roost.", "メールアドレスとパスワードを入力してください。"],
  signOut: ["Sign out", "ログアウト"],
  notSignedOut: ["Could not sign out. Try again.", "ログアウトできませんでした。もう一度お試しください。"],
  firstTime: [
    "Setting Roost up? Open the link that the server printed when it started.",
    "初期設定がまだの場合は、サーバーの起動時に表示されたリンクを開いてください。",
  ],
  forgot: [
    "Forgot your password? Ask whoever runs this server for a reset link.",
    "パスワードを忘れた場合は、サーバーの管理者に再設定用のリンクを依頼してください。",
  ],
  lapsed: ["You have been signed out", "ログアウトされました"],
  lapsedHint: [
    "Your login ended, or an administrator removed your access.",
    "ログインが終了したか、管理者によってアクセス権が削除されました。",
  ],
  email: ["Email", "メールアドレス"],
  emailInvalid: ["Enter an email address.", "正しい形式のメールアドレスを入力してください。"],
  password: ["Password", "パスワード"],
  passwordMissing: ["Enter your password.", "パスワードを入力してください。"],
  ssoOnly: [
    "This account signs in through single sign-on, so its password is not accepted.",
    "このアカウントはシングルサインオンでログインします。パスワードは使用できません。",
  ],
  wrong: ["The email or the password is wrong.", "メールアドレスまたはパスワードが正しくありません。"],
  tooMany: [
    "Too many attempts. Try again in {{seconds}} s.",
    "試行回数が上限に達しました。{{seconds}} 秒後にもう一度お試しください。",
  ],
} satisfies Strings;

export const setup = {
  title: ["Welcome to Roost", "Roost へようこそ"],
  lead: [
    "Create the first administrator's account to get started.",
    "はじめに、管理者のアカウントを作成します。",
  ],
  nameHint: [
    "Optional. Shown on the Sessions you start and the calls you approve.",
    "任意。開始した Session や承認の記録に表示されます。",
  ],
  passwordRule: ["Use {{length}} characters or more.", "{{length}} 文字以上で入力してください。"],
  create: ["Create account", "アカウントを作成"],
  badLink: ["This link does not work", "このリンクは使用できません"],
  badLinkHint: [
    "It is incomplete, out of date or already used. If the administrator's account exists, sign in. If not, restart the server to get a new link.",
    "リンクが不完全か、期限切れ、または使用済みです。管理者のアカウントを作成済みの場合はログインしてください。未作成の場合は、サーバーを再起動すると新しいリンクが表示されます。",
  ],
} satisfies Strings;

export const join = {
  title: ["Join {{name}}", "{{name}} に参加"],
  lead: [
    "You are invited as {{email}}. Choose a password to sign in with.",
    "{{email}} として招待されています。ログインに使うパスワードを設定してください。",
  ],
  join: ["Join", "参加する"],
  badLinkHint: [
    "It is incomplete, out of date or already used. If you have joined, sign in. If not, ask whoever invited you for a new link.",
    "リンクが不完全か、期限切れ、または使用済みです。参加済みの場合はログインしてください。まだの場合は、招待した人に新しいリンクを依頼してください。",
  ],
} satisfies Strings;

export const reset = {
  title: ["Choose a new password", "パスワードの再設定"],
  lead: [
    "This signs you in here, and out everywhere else.",
    "設定するとこのブラウザーでログインし、ほかの端末からはログアウトされます。",
  ],
  save: ["Set password", "パスワードを設定"],
  badLinkHint: [
    "It is incomplete, out of date or already used. Ask whoever runs this server for a new one.",
    "リンクが不完全か、期限切れ、または使用済みです。サーバーの管理者に新しいリンクを依頼してください。",
  ],
} satisfies Strings;

export const sso = {
  or: ["or", "または"],
  signIn: ["Sign in with {{name}}", "{{name}} でログイン"],
  failed: ["Single sign-on did not succeed", "シングルサインオンでログインできませんでした"],
  not_invited: [
    "That account's address has not been invited. Ask an administrator for an invitation.",
    "このアカウントのメールアドレスは招待されていません。管理者に招待を依頼してください。",
  ],
  email_unverified: [
    "The identity provider has not verified that account's address.",
    "このアカウントのメールアドレスは、ID プロバイダーで確認されていません。",
  ],
  subject_changed: [
    "That address is linked to another account at the identity provider. Ask an administrator.",
    "このメールアドレスは、ID プロバイダーの別のアカウントに紐づいています。管理者にお問い合わせください。",
  ],
  expired: [
    "It took too long, or began in another browser. Try again.",
    "時間切れになったか、別のブラウザーで開始されました。もう一度お試しください。",
  ],
  denied: [
    "It was cancelled, or the identity provider refused it.",
    "キャンセルされたか、ID プロバイダーに拒否されました。",
  ],
  upstream_failed: [
    "Roost could not complete it with the identity provider. The server's log has the cause.",
    "ID プロバイダーとの通信を完了できませんでした。原因はサーバーのログで確認できます。",
  ],
} satisfies Strings;
