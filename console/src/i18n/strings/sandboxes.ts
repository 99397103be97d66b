import type { Strings } from "../translation.ts";

/** By the status's name on the wire. */
export const sandboxStatus = {
  dormant: ["Not started", "未起動"],
  provisioning: ["Starting", "起動中"],
  running: ["Running", "実行中"],
  draining: ["Saving", "保存中"],
  suspended: ["Suspended", "一時停止"],
  archived: ["Retired", "廃止済み"],
  failed: ["Failed", "異常終了"],
} satisfies Strings;

export const sandboxHint = {
  dormant: ["It starts with the Agent's first command.", "Agent が最初のコマンドを実行すると起動します。"],
  provisioning: ["Commands wait until it is ready.", "準備ができ次第、コマンドを実行します。"],
  running: ["It will be suspended if it goes unused.", "しばらく使われないと、自動で一時停止します。"],
  draining: ["Its files are being saved to the Archive.", "ファイルを Archive に保存しています。"],
  suspended: [
    "Its processes are paused. The next command resumes them.",
    "プロセスを一時停止しています。次のコマンドで再開します。",
  ],
  archived: [
    "Its processes have ended. The next command starts it again.",
    "プロセスは終了しました。次のコマンドで再び起動します。",
  ],
  failed: [
    "It stopped unexpectedly. The next command starts it again.",
    "予期せず停止しました。次のコマンドで再び起動します。",
  ],
} satisfies Strings;

export const sandbox = {
  tab: ["Sandbox", "Sandbox"],
  named: ["Sandbox {{name}}", "Sandbox「{{name}}」"],
  none: ["This Session has no Sandbox", "この Session には Sandbox がありません"],
  noneHint: [
    "A Session has one for each Sandbox that its Agent is granted.",
    "Sandbox は、Agent に付与されている場合に使えます。",
  ],
  stale: ["This may be out of date", "最新の状態ではない可能性があります"],
  environment: ["Environment", "環境"],
  release: ["Release {{release}}", "リリース {{release}}"],
  network: ["Network", "ネットワーク"],
  offline: ["No access", "接続不可"],
  unrestricted: ["Any public address", "すべての公開アドレス"],
  allowlist: ["Only these hosts", "次のホストのみ"],
  lastUsed: ["Last used", "最終使用"],
  never: ["Never", "未使用"],
  problem: ["It ran into a problem", "問題が発生しました"],

  suspend: ["Suspend", "一時停止する"],
  retire: ["Retire now", "今すぐ廃止"],
  retireTitle: ["Retire {{name}}?", "{{name}} を廃止しますか？"],
  retireText: [
    "Its processes end, and /workspace is saved to its Archive. Files anywhere else are lost. The next command starts it again from the Archive.",
    "プロセスを終了し、/workspace を Archive に保存します。それ以外の場所のファイルは失われます。次のコマンドで、Archive から再び起動します。",
  ],
  busy: [
    "It is in use, or its state has just changed. Wait for the command to end, or stop the Run.",
    "使用中か、状態が変わった直後です。コマンドの終了を待つか、Run を停止してください。",
  ],
} satisfies Strings;

export const archive = {
  title: ["Archive", "Archive"],
  none: [
    "None. /workspace is saved when the Sandbox is suspended or retired.",
    "ありません。Sandbox の一時停止時と廃止時に /workspace が保存されます。",
  ],
  saved: ["Saved", "保存日時"],
  download: ["Download", "ダウンロード"],
  onlyRetired: [
    "It can be deleted once the Sandbox is retired.",
    "削除できるのは、Sandbox を廃止した後です。",
  ],
  metered: ["It counts as storage until it is deleted.", "削除するまで、ストレージの使用量に計上されます。"],
  refused: [
    "The last snapshot, of {{size}}, was too large to archive",
    "直近のスナップショット（{{size}}）は大きすぎるため、保存できませんでした",
  ],
  refusedHint: [
    "The files are still on the server, and the next command finds them. Ask the Agent to remove what it does not need from /workspace.",
    "ファイルはサーバーに残っており、次のコマンドでも使えます。/workspace の不要なファイルを削除するよう Agent に依頼してください。",
  ],
  deleteTitle: ["Delete the Archive of {{name}}?", "{{name}} の Archive を削除しますか？"],
  deleteText: [
    "Every file of this Sandbox is deleted, and it next starts with an empty /workspace. This cannot be undone.",
    "この Sandbox のファイルはすべて削除され、次回は空の /workspace で起動します。この操作は取り消せません。",
  ],
} satisfies Strings;

export const terminal = {
  output: ["Output", "出力"],
  earlier: ["Earlier output is not shown.", "これより前の出力は省略しています。"],
} satisfies Strings;
