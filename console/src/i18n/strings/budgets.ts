import type { Strings } from "../translation.ts";

export const budget = {
  open: ["Budget…", "予算…"],
  session: ["This Session's budget", "この Session の予算"],
  sessionLead: [
    "Once a limit is reached, a Run stops before its next model call. Earlier spending counts too. An empty field is no limit.",
    "いずれかの上限に達すると、Run は次にモデルを呼び出す前に止まります。これまでの使用分も含みます。空欄は上限なしです。",
  ],
  workspace: ["This Workspace's monthly budget", "この Workspace の月間予算"],
  workspaceLead: [
    "Once a limit is reached in a calendar month (UTC), every Run in the Workspace stops before its next model call. An empty field is no limit.",
    "その月（UTC）の使用分がいずれかの上限に達すると、Workspace のすべての Run が、次にモデルを呼び出す前に止まります。空欄は上限なしです。",
  ],
  cost: ["Cost", "料金"],
  tokens: ["Tokens", "トークン数"],
  model_calls: ["Model calls", "モデル呼び出し"],
  costLimit: ["Cost limit (US dollars)", "料金の上限（米ドル）"],
  tokensLimit: ["Token limit", "トークン数の上限"],
  model_callsLimit: ["Model call limit", "モデルの呼び出し回数の上限"],
  costHint: [
    "Counts everything that has a rate, Sandboxes and storage too. A model with no price cannot run under it.",
    "Sandbox やストレージなど、単価のあるものをすべて数えます。上限を設定すると、単価が未設定のモデルは使えません。",
  ],
  unpriced: [
    "The cost leaves out a model that has no price.",
    "単価が未設定のモデルは、料金に含まれていません。",
  ],
  spent: ["Spent so far", "これまでの使用量"],
  noLimit: ["No limit", "上限なし"],
  spentOf: ["{{spent}} of {{limit}}", "{{spent}}（上限 {{limit}}）"],
  unlimited: ["{{spent}} (no limit)", "{{spent}}（上限なし）"],
  reached: ["Limit reached", "上限に到達"],
  resets: ["Starts again from zero:", "次回のリセット："],
  change: ["Change budget…", "予算を変更…"],
  adminsOnly: ["Only an administrator can change it.", "変更できるのは管理者のみです。"],
  invalidCost: ["Enter an amount, such as 0.50 or 1,200.", "0.50 や 1,200 のように金額を入力してください。"],
  invalidCount: ["Enter a whole number, such as 1,000.", "1,000 のように整数を入力してください。"],
  tooLow: [
    "To go on, enter more than has been spent, or leave it empty.",
    "続行するには、使用済みの量より大きい値にするか、空欄にしてください。",
  ],
  raise: ["Raise the budget…", "予算を引き上げる…"],
  saveAndGoOn: ["Save and go on", "保存して続行"],
  askAdmin: [
    "Ask an administrator of the Workspace to raise it, then retry.",
    "Workspace の管理者に引き上げを依頼してから、再試行してください。",
  ],
} satisfies Strings;
