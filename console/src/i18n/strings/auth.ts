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
  email: ["Email", "メールアドレス"],
  emailInvalid: ["Enter an email address.", "正しい形式のメールアドレスを入力してください。"],
  password: ["Password", "パスワード"],
  passwordMissing: ["Enter your password.", "パスワードを入力してください。"],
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
  name: ["Name", "名前"],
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
