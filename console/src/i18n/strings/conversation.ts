import type { Strings } from "../translation.ts";

export const conversation = {
  empty: ["Start the conversation", "会話を始めましょう"],
  emptyHint: [
    "You can steer the Agent while it works, or stop it at any time.",
    "Agent の処理中も、追加の指示を送ったり、停止したりできます。",
  ],
  sent: ["Sent to the Agent", "送信した内容"],
  reply: ["Reply", "応答"],
  thinking: ["Thinking", "Thinking"],
  queued: ["Queued: the Agent reads this at its next step", "順番待ち：Agent が次のステップで読みます"],
  working: ["The Agent is working…", "Agent が処理しています…"],
  waiting_one: ["{{count}} call is waiting for your decision", "{{count}} 件の呼び出しに判断が必要です"],
  waiting_other: ["{{count}} calls are waiting for your decision", "{{count}} 件の呼び出しに判断が必要です"],
  asking: ["The Agent is waiting for an answer", "Agent が回答を待っています"],
  problem: ["A problem came up during the Run", "Run の途中で問題が発生しました"],
  image: ["Image", "画像"],
  copyReply: ["Copy reply", "応答をコピー"],
  copyCode: ["Copy code", "コードをコピー"],
} satisfies Strings;

export const marker = {
  stopped: ["The Run was stopped", "Run を停止しました"],
  trimmed: [
    "The conversation is too long for the model, so earlier parts are left out from here on",
    "会話がモデルの上限を超えたため、ここから先は古い内容を省いてモデルに渡します",
  ],
  max_tokens: [
    "The reply was cut off at the output limit",
    "出力の上限に達したため、応答は途中で終了しました",
  ],
  refusal: ["The model declined to go on", "モデルが応答を拒否しました"],
  empty: ["The model gave an empty reply", "モデルの応答は空でした"],
} satisfies Strings;

export const composer = {
  message: ["Message", "メッセージ"],
  steer: ["Add an instruction", "追加の指示を入力"],
  send: ["Send", "送信"],
  sending: ["Sending…", "送信中…"],
  stop: ["Stop", "停止"],
  keys: ["Enter to send · Shift+Enter for a new line", "Enter で送信 · Shift+Enter で改行"],
  notSent: ["Your message was not sent", "メッセージを送信できませんでした"],
  notStopped: ["The Run could not be stopped", "Run を停止できませんでした"],
} satisfies Strings;

export const failure = {
  provider_auth: ["The model provider refused the API key", "モデルプロバイダーの認証に失敗しました"],
  provider_quota: ["The model provider's quota is used up", "モデルプロバイダーの利用枠を使い切りました"],
  provider_rate_limited: [
    "The model provider is limiting requests",
    "モデルプロバイダーのレート制限に達しました",
  ],
  provider_unavailable: ["The model provider is unavailable", "モデルプロバイダーが一時的に利用できません"],
  provider_unreachable: ["The model provider cannot be reached", "モデルプロバイダーに接続できません"],
  provider_refused: [
    "The model provider refused the request",
    "モデルプロバイダーがリクエストを拒否しました",
  ],
  provider_missing: [
    "This Agent's model provider no longer exists",
    "この Agent のモデルプロバイダーが見つかりません",
  ],
  model_not_found: ["The model was not found", "モデルが見つかりません"],
  bad_reply: ["The model's reply could not be read", "モデルの応答を解釈できませんでした"],
  output_limit: ["The model reached its output limit", "モデルの出力が上限に達しました"],
  context_overflow: ["The conversation is too long for the model", "会話がモデルの扱える長さを超えました"],
  model_call_limit: [
    "The Run reached its limit of model calls",
    "モデルの呼び出し回数が Run の上限に達しました",
  ],
  content_refused: [
    "The model provider's content filter refused the input",
    "モデルプロバイダーのコンテンツフィルターが入力を拒否しました",
  ],
  storage: ["The server could not save the Run", "サーバーが Run を保存できませんでした"],
  internal: ["The Run failed", "Run が失敗しました"],
} satisfies Strings;
