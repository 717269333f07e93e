// Lines of JSON on a stream. The parent's link speaks them too, and takes them from here.

/** Rust strings cannot hold a lone surrogate. */
export const toLine = (value: unknown): string =>
  `${JSON.stringify(value, (_key, item: unknown) => (typeof item === "string" ? item.toWellFormed() : item))}\n`;

/** Splits at line feeds only: `readline` also splits at U+2028, which JSON leaves as it is. */
export function onLines(stream: NodeJS.ReadableStream, handle: (line: string) => void): void {
  let rest = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) handle(line);
  });
}
