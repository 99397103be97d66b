import type { Strings } from "../translation.ts";

export const attachments = {
  title: ["Attachments", "添付ファイル"],
  attach: ["Attach files", "ファイルを添付"],
  drop: ["Drop files to attach them", "ドロップしてファイルを添付"],
  uploading: ["Uploading {{name}}", "{{name}} をアップロード中"],
  cancel: ["Cancel uploading {{name}}", "{{name}} のアップロードを中止"],
  remove: ["Remove {{name}}", "{{name}} の添付を取り消す"],
  retry: ["Upload {{name}} again", "{{name}} を再アップロード"],
  download: ["Download {{name}}", "{{name}} をダウンロード"],
  off: ["This Session's Agent does not take files", "この Session の Agent にはファイルを添付できません"],
  tooMany: [
    "A message holds at most {{max}} files, so the rest were left out",
    "添付できるのは {{max}} 件までです。超えた分は追加していません",
  ],
  folder: [
    "A folder cannot be attached. Attach the files in it.",
    "フォルダーは添付できません。中のファイルを添付してください。",
  ],
  tooLarge: ["Larger than the limit of 1 GiB", "上限の 1 GiB を超えています"],
  longName: [
    "The name is too long. Shorten it to 200 bytes.",
    "ファイル名が長すぎます。200 バイト以内にしてください。",
  ],
  lost: ["Not on the server. Attach it again.", "サーバーにありません。もう一度添付してください。"],
  waitFirst: ["Send once the files have been uploaded", "アップロードが終わってから送信してください"],
  mendFirst: [
    "Remove or retry the files that failed, then send",
    "失敗したファイルを取り消すか再アップロードしてから、送信してください",
  ],
} satisfies Strings;
