const SNIFFED_BYTES = 4096;
// biome-ignore lint/suspicious/noControlCharactersInRegex: text has none of these, and binary files do
const BINARY = /[\0-\x06\x0e-\x19]/;

/** The text of a file in UTF-8, UTF-16 or CP932, or null. If `cut`, its last character may be incomplete. */
export function decode(bytes: Uint8Array, cut: boolean): string | null {
  for (const encoding of candidates(bytes)) {
    try {
      const text = new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: cut });
      return BINARY.test(text) ? null : text;
    } catch {
      // Not in this encoding.
    }
  }
  return null;
}

function candidates(bytes: Uint8Array): string[] {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return ["utf-16le"];
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return ["utf-16be"];
  // With no byte order mark, UTF-16 shows in the zero half of its commas, digits and line ends.
  let even = 0;
  let odd = 0;
  for (const [index, byte] of bytes.subarray(0, SNIFFED_BYTES).entries()) {
    if (byte === 0 && index % 2 === 0) even++;
    else if (byte === 0) odd++;
  }
  if (even + odd === 0) return ["utf-8", "shift_jis"];
  return [odd > even ? "utf-16le" : "utf-16be"];
}
