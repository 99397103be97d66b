// The forms of ECMA-48. Each also matches when unfinished, since its rest may be yet to arrive.
const SEQUENCE = String.raw`\x1b\[[0-?]*[ -/]*[@-~]?`;
const STRING = String.raw`\x1b[\]PX^_][^\x07\x1b]*\x07?`;
const ESCAPE = String.raw`\x1b[ -/]*[0-~]?`;
const CONTROL = new RegExp(String.raw`(${SEQUENCE}|${STRING}|${ESCAPE}|(?!\t)\p{Cc})`, "u");

/** The text that a terminal would be left showing. A line that is drawn again shows only its last state. */
export const screen = (output: string) => output.split("\n").map(drawn).join("\n");

function drawn(line: string): string {
  if (!CONTROL.test(line)) return line;
  const cells: string[] = [];
  let column = 0;
  for (const [index, piece] of line.split(CONTROL).entries()) {
    if (index % 2 === 0) {
      for (const character of piece) cells[column++] = character;
      continue;
    }
    switch (piece) {
      case "\r":
      case "\x1b[G":
      case "\x1b[0G":
      case "\x1b[1G":
        column = 0;
        break;
      case "\b":
        column = Math.max(column - 1, 0);
        break;
      case "\x1b[K":
      case "\x1b[0K":
        cells.length = column;
        break;
      case "\x1b[2K":
        cells.length = 0;
        break;
    }
  }
  return Array.from(cells, (cell = " ") => cell).join("");
}
