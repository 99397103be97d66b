import { refusal, Unreachable } from "./attempt.ts";
import { asMember, authorized } from "./client.ts";

export const MAX_UPLOAD_BYTES = 1024 ** 3;
const SAVING_MS = 60_000;

interface Sending {
  signal: AbortSignal;
  /** From 0 to 1. */
  onProgress: (fraction: number) => void;
  headers?: Record<string, string>;
}

/** Sends a file as a request's body, and gives the JSON answer. Not by `fetch`, which reports no progress. */
export function upload<Answer>(method: "POST" | "PUT", url: string, file: Blob, sending: Sending) {
  const { signal, onProgress, headers } = sending;
  return asMember(async (token): Promise<Answer> => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    const all = { ...headers, "Content-Type": "application/octet-stream", Authorization: `Bearer ${token}` };
    for (const [name, value] of Object.entries(all)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    signal.addEventListener("abort", () => request.abort());
    await new Promise((resolve) => {
      request.onloadend = resolve;
      request.send(file);
    });
    signal.throwIfAborted();
    const { status, responseText } = request;
    if (status === 0) throw new Unreachable("No answer");
    if (status >= 400) throw await refusal(new Response(responseText, { status }));
    return JSON.parse(responseText);
  });
}

/** A link or an `<img>` cannot send the bearer token, so the bytes are fetched first. */
export async function fetchBlob(url: string, signal?: AbortSignal): Promise<Blob> {
  return (await authorized(new Request(url, { signal }))).blob();
}

function save(href: string, name: string): void {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

/** A signed link's file goes straight to disk. A route's passes through this page's memory, so must be small. */
export async function download(from: { url: string } | string, name: string): Promise<void> {
  // Behind a proxy, the server may not know the origin that this page reaches it by.
  if (typeof from !== "string") return save(new URL(from.url).pathname, name);
  saveBlob(await fetchBlob(from), name);
}

export function saveBlob(blob: Blob, name: string): void {
  // Without its own type, a page or an SVG cannot run as the console if this address is ever opened.
  const address = URL.createObjectURL(blob.slice(0, blob.size, "application/octet-stream"));
  save(address, name);
  setTimeout(() => URL.revokeObjectURL(address), SAVING_MS);
}
