import type { Strings } from "../translation.ts";

export const volume = {
  none: ["This Session has no Volume", "この Session には Volume がありません"],
  noneHint: [
    "Only an Agent that is granted a Function has a Session Volume.",
    "Session Volume を使えるのは、Function が付与された Agent だけです。",
  ],
  tmp: ["Temporary", "Temporary"],
  data: ["Data", "Data"],
  tmpLead: [
    "Emptied when the Session has been idle for {{time}}.",
    "Session を使わないまま {{time}}が過ぎると空になります。",
  ],
  dataLead: ["Kept until the Session is deleted.", "Session を削除するまで保存されます。"],
  dataOff: ["Data is not enabled for this Agent.", "この Agent では Data が有効になっていません。"],
  quota: ["Space used", "使用容量"],
  used: ["{{used}} of {{quota}} used", "{{used}} / {{quota}} を使用中"],
  full: [
    "The Volume is full. Delete some files to make room.",
    "Volume の容量が上限に達しています。不要なファイルを削除してください。",
  ],

  filesIn: ["Files in {{area}}", "{{area}} のファイル"],
  trail: ["Current folder", "現在のフォルダー"],
  empty: [
    "No files yet. Upload some, or drop files and folders here.",
    "ファイルはまだありません。アップロードするか、ファイルやフォルダーをここにドロップしてください。",
  ],
  size: ["Size", "サイズ"],
  modified: ["Modified", "更新日時"],
  dir: ["Folder", "フォルダー"],
  symlink: ["Symlink", "シンボリックリンク"],

  upload: ["Upload file", "ファイルをアップロード"],
  uploadFolder: ["Upload folder", "フォルダーをアップロード"],
  dropOn: ["Drop files on {{area}}", "{{area}} にファイルをドロップ"],
  uploads: ["Uploads", "アップロード"],
  uploading: ["Uploading {{name}}", "{{name}} をアップロード中"],
  moreUploads: ["and {{number}} more", "ほか {{number}} 件"],
  cancelAll: ["Cancel all", "すべてキャンセル"],
  cancelUpload: ["Cancel the upload of {{name}}", "{{name}} のアップロードをキャンセル"],
  retryUpload: ["Upload {{name}} again", "{{name}} をもう一度アップロード"],
  tooLarge: ["A file may be at most {{limit}}.", "アップロードできるのは 1 ファイル {{limit}} までです。"],
  nothingPicked: ["There were no files to upload", "アップロードできるファイルがありませんでした"],
  unreadable: ["The browser could not read what was dropped", "ドロップされたファイルを読み込めませんでした"],
  replaceTitle: ["Replace existing files?", "既存のファイルを置き換えますか？"],
  replaceText: [
    "Already here: {{names}}. Files with the same name will be replaced.",
    "{{names}} はすでにあります。同じ名前のファイルは上書きされます。",
  ],
  replace: ["Replace", "置き換える"],

  download: ["Download", "ダウンロード"],
  downloadNamed: ["Download {{name}}", "{{name}} をダウンロード"],
  close: ["Close", "閉じる"],
  emptyReadOnly: ["No files yet.", "ファイルはまだありません。"],
  emptyFile: ["This file is empty.", "このファイルは空です。"],
  onlyStart: [
    "Only the first {{size}} is shown. Download the file for the rest.",
    "先頭の {{size}} だけを表示しています。続きはダウンロードしてご覧ください。",
  ],
  noPreview: [
    "This file cannot be previewed. Download it to open it.",
    "このファイルはプレビューできません。ダウンロードして開いてください。",
  ],

  deleteNamed: ["Delete {{name}}", "{{name}} を削除"],
  deleteTitle: ["Delete {{name}}?", "{{name}} を削除しますか？"],
  deleteFileText: ["This cannot be undone.", "この操作は取り消せません。"],
  deleteFolderText: [
    "Everything in this folder is deleted with it. This cannot be undone.",
    "フォルダーの中身もすべて削除されます。この操作は取り消せません。",
  ],
  deleteAll: ["Delete Volume", "Volume を削除"],
  deleteAllTitle: ["Delete this Volume?", "この Volume を削除しますか？"],
  deleteAllText: [
    "Every file in Temporary and Data is deleted. The conversation stays. This cannot be undone.",
    "Temporary と Data のファイルがすべて削除されます。会話は残ります。この操作は取り消せません。",
  ],
} satisfies Strings;
