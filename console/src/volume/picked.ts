import type { DropItem } from "react-aria-components";

/** A file that the person chose, and its path within what they chose. */
export interface Picked {
  path: string;
  file: File;
}

export const chosen = (files: FileList | null): Picked[] =>
  Array.from(files ?? [], (file) => ({ path: file.webkitRelativePath || file.name, file }));

export async function dropped(items: Iterable<DropItem> | AsyncIterable<DropItem>, folder = "") {
  const found: Picked[][] = [];
  for await (const item of items) {
    if (item.kind === "file") found.push([{ path: folder + item.name, file: await item.getFile() }]);
    if (item.kind === "directory") found.push(await dropped(item.getEntries(), `${folder}${item.name}/`));
  }
  return found.flat();
}
