import { packTar } from "modern-tar";
import type { DropItem } from "react-aria-components";
import { chosen, type Picked } from "../volume/picked.ts";
import type { Kind } from "./kinds.ts";

/** What someone chose to upload: an archive, or loose files that are packed here. */
export type Choice =
  | { type: "archive"; name: string; bytes: number; file: File }
  | { type: "folder"; name: string; bytes: number; entries: Picked[] };

/** The server's limits are its own to state. These keep a folder chosen by mistake from filling the tab's memory. */
export const MAX_FILES = 20_000;
export const MAX_BYTES = 256 * 1024 ** 2;

const CLUTTER = /(^|\/)(\.git|\.DS_Store|__MACOSX|\._[^/]*)(\/|$)/;
const FUNCTION_PARTS = /^(subako-package\.json$|module\.wasm$|assets(\/|$))/;
const LOOSE_FILE = /^(skill\.md|subako-package\.json|module\.wasm)$/i;

/** A function's folder may also hold its source, which the server would refuse. */
const belongs = (kind: Kind, path: string) =>
  !CLUTTER.test(path) && (kind === "skill" || FUNCTION_PARTS.test(path));

function folder(name: string, entries: Picked[]): Choice {
  return { type: "folder", name, entries, bytes: entries.reduce((sum, { file }) => sum + file.size, 0) };
}

export function fromFile(file: File): Choice {
  if (LOOSE_FILE.test(file.name)) return folder(file.name, [{ path: file.name, file }]);
  return { type: "archive", name: file.name, bytes: file.size, file };
}

/** From a folder picker, which begins every path with the folder's own name. */
export function fromFolder(kind: Kind, files: FileList | null): Choice {
  const picked = chosen(files);
  const name = picked[0]?.path.split("/")[0] ?? "";
  const entries = picked.map(({ path, file }) => ({ path: path.slice(name.length + 1), file }));
  return folder(
    name,
    entries.filter(({ path }) => belongs(kind, path)),
  );
}

async function* walk(
  kind: Kind,
  items: AsyncIterable<DropItem> | DropItem[],
  prefix: string,
): AsyncGenerator<Picked> {
  for await (const item of items) {
    if (item.kind === "text" || !belongs(kind, prefix + item.name)) continue;
    if (item.kind === "file") yield { path: prefix + item.name, file: await item.getFile() };
    else yield* walk(kind, item.getEntries(), `${prefix}${item.name}/`);
  }
}

/** One folder, one archive, or what a folder holds. */
export async function fromDrop(kind: Kind, dropped: DropItem[]): Promise<Choice> {
  const items = dropped.filter((item) => item.kind !== "text");
  const only = items.length === 1 ? items[0] : undefined;
  if (only?.kind === "file") return fromFile(await only.getFile());
  const entries: Picked[] = [];
  for await (const entry of walk(kind, only?.getEntries() ?? items, "")) {
    if (entries.push(entry) > MAX_FILES) break;
  }
  return folder(items.map(({ name }) => name).join(", "), entries);
}

export function faultOf(choice: Choice): "empty" | "tooLarge" | undefined {
  if (choice.type === "archive") return undefined;
  if (choice.entries.length === 0) return "empty";
  return choice.entries.length > MAX_FILES || choice.bytes > MAX_BYTES ? "tooLarge" : undefined;
}

export async function pack(choice: Choice): Promise<Blob> {
  if (choice.type === "archive") return choice.file;
  const tar = await packTar(
    choice.entries.map(({ path, file }) => ({
      // Not the present time: a second attempt must send the same bytes under its idempotency key.
      header: { name: path, size: file.size, mtime: new Date(file.lastModified) },
      body: file,
    })),
  );
  return new Response(new Blob([tar]).stream().pipeThrough(new CompressionStream("gzip"))).blob();
}
