import type { Strings } from "../translation.ts";

export const packages = {
  own: ["In this Workspace", "この Workspace の Function"],
  platform: ["Platform packages", "プラットフォームのパッケージ"],
  platformLead: [
    "They come with Roost, for any Agent to use.",
    "Roost に付属しており、どの Agent でも使えます。",
  ],
  search: ["Search by name or ID", "名前または ID で検索"],
  noMatch: ["Nothing matches", "該当するものはありません"],
  noMatchHint: ["Try a shorter part of the name.", "名前の一部だけで検索してみてください。"],
  goneHint: [
    "It has been deleted, or it belongs to a Workspace that you are not in.",
    "削除されたか、参加していない Workspace のものです。",
  ],
  description: ["Description", "説明"],
  version: ["Version", "バージョン"],
  latest: ["v{{version}} (latest)", "v{{version}}（最新）"],
  updated: ["Updated", "更新日時"],
  tools: ["Tools", "Tool"],
  inputSchema: ["Input schema", "入力スキーマ"],
  outputSchema: ["Output schema", "出力スキーマ"],
  files: ["Files", "ファイル"],
  fileCount_one: ["{{count}} file", "{{count}} 件のファイル"],
  fileCount_other: ["{{count}} files", "{{count}} 件のファイル"],
  path: ["Path", "パス"],
  size: ["Size", "サイズ"],
  download: ["Download", "ダウンロード"],
  frontmatter: ["Frontmatter", "フロントマター"],
  frontmatterLead: [
    "From the top of SKILL.md. The description tells the model when to read the Skill.",
    "SKILL.md の冒頭の内容です。モデルは description を見て、この Skill を読むかどうかを判断します。",
  ],
  grant: ["Give it to an Agent", "Agent で使う"],
  grantLead: [
    "Add it in the Agent's editor, or put this in a config that you publish through the API.",
    "Agent の編集画面で追加します。API で公開する場合は、次の内容を設定に含めてください。",
  ],
  pin: ["Stay on v{{version}} instead of following the latest", "最新版に追従せず、v{{version}} に固定する"],
  newVersion: ["New version", "新しいバージョン"],
  newVersionHint: [
    "Existing Sessions keep the version they have.",
    "既存の Session は、現在のバージョンを使い続けます。",
  ],
  drop: [
    "Drop a folder, a zip or a .tar.gz file here",
    "フォルダー、zip、または .tar.gz ファイルをここにドロップ",
  ],
  chooseFolder: ["Choose a folder", "フォルダーを選択"],
  chooseArchive: ["Choose a file", "ファイルを選択"],
  tooLarge: [
    "This folder is too large: it holds more than {{files}} files or {{size}}.",
    "フォルダーが大きすぎます。{{files}} ファイルまたは合計 {{size}} を超えています。",
  ],
  upload: ["Upload", "アップロード"],
  packing: ["Packing…", "圧縮しています…"],
  sending: ["Uploading…", "アップロードしています…"],
  checking: ["Checking the contents…", "内容を確認しています…"],
  uploaded: ["Uploaded", "アップロードしました"],
  notUploaded: ["It could not be uploaded", "アップロードできませんでした"],
  rename: ["Rename…", "表示名を変更…"],
  renameTitle: ["Rename", "表示名の変更"],
  displayName: ["Display name", "表示名"],
  displayNameHint: [
    "For people only. Leave it blank to use the name in the bundle.",
    "モデルには伝わりません。空欄にすると、バンドル内の名前を表示します。",
  ],
  copyId: ["Copy ID", "ID をコピー"],
  delete: ["Delete…", "削除…"],
  deleteTitle: ["Delete “{{name}}”?", "「{{name}}」を削除しますか？"],
  deleteText: [
    "Every version is deleted, with its files. This cannot be undone.",
    "すべてのバージョンとファイルが削除されます。この操作は取り消せません。",
  ],
  inUse: [
    "It is still in use. It can be deleted once no Session and no version of an Agent, even an old one, refers to it.",
    "使用中のため削除できません。参照している Session と Agent（過去のバージョンを含む）がなくなると削除できます。",
  ],
} satisfies Strings;

export const skillText = {
  lead: [
    "Instructions and reference files that an Agent reads when it needs them.",
    "Agent が必要なときに読む手順書や参考資料です。",
  ],
  upload: ["Upload a Skill", "Skill をアップロード"],
  layout: [
    "A Skill is a folder with a SKILL.md, whose frontmatter has a name and a description. A .skill file works too.",
    "Skill は SKILL.md を含むフォルダーです。フロントマターに name と description を書いてください。.skill ファイルも使えます。",
  ],
  nothing: ["This folder has no files.", "このフォルダーにはファイルがありません。"],
  empty: ["No Skills yet", "Skill はまだありません"],
  gone: ["This Skill does not exist", "Skill が見つかりません"],
  deleted: ["Skill deleted", "Skill を削除しました"],
} satisfies Strings;

export const functionText = {
  lead: [
    "Tools that run inside Roost, with no server of your own.",
    "サーバーを用意しなくても、Roost の中で実行できる Tool です。",
  ],
  upload: ["Upload a Function", "Function をアップロード"],
  layout: [
    "A Function is a folder with subako-package.json, module.wasm and, if it needs them, files under assets/.",
    "Function は subako-package.json と module.wasm（必要に応じて assets/）を含むフォルダーです。",
  ],
  nothing: [
    "This folder has neither subako-package.json nor module.wasm at its top.",
    "このフォルダーの直下に subako-package.json と module.wasm がありません。",
  ],
  empty: ["No Functions yet", "Function はまだありません"],
  gone: ["This Function does not exist", "Function が見つかりません"],
  deleted: ["Function deleted", "Function を削除しました"],
} satisfies Record<keyof typeof skillText, Strings[string]>;

export const trial = {
  try: ["Try", "試す"],
  title: ["Try “{{name}}”", "「{{name}}」を試す"],
  lead: [
    "It runs outside any Session, with no Credentials, on a Volume that is thrown away afterwards.",
    "Session の外で、使い捨ての Volume を使って実行します。Credential は使われません。",
  ],
  arguments: ["Arguments (JSON)", "引数（JSON）"],
  notJson: ["Enter a JSON object.", "JSON オブジェクトを入力してください。"],
  options: ["Input file and network", "入力ファイルとネットワーク"],
  path: ["File path", "ファイルのパス"],
  content: ["File contents", "ファイルの内容"],
  contentHint: ["Leave it blank for an empty Volume.", "空欄の場合、ファイルは作成されません。"],
  network: ["Let it reach the internet", "インターネットへの接続を許可する"],
  run: ["Run", "実行"],
  close: ["Close", "閉じる"],
  succeeded: ["Succeeded", "成功"],
  failed: ["Failed", "失敗"],
  duration: ["{{ms}} ms", "{{ms}} ミリ秒"],
  result: ["Result", "結果"],
  noResult: ["It returned nothing.", "結果は空でした。"],
  log: ["Log", "ログ"],
  noLog: ["It wrote nothing to its log.", "ログの出力はありません。"],
} satisfies Strings;
