// `npm run picture`: runs the tour in tmux, and saves a screen of each step as docs/screens.svg.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PI_SCRIPT, REPOSITORY } from "./scratch-home.ts";
import { startTour } from "./tour/index.ts";

const [COLUMNS, ROWS] = [80, 24];
const CELL = { width: 8.4, height: 18 };
const MARGIN = 12;
const DEFAULT_PEN = { color: "#d4d4d4", background: "", bold: false };
type Pen = typeof DEFAULT_PEN;

/** Applies a colour sequence. Pi draws in true colour, so the other forms are left out. */
function restyled(pen: Pen, sequence: string): Pen {
  const codes = sequence.split(";").map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    const rgb = code === 38 || code === 48 ? `rgb(${codes.splice(0, 4).slice(1)})` : "";
    if (code === 0) pen = DEFAULT_PEN;
    else if (code === 1 || code === 22) pen = { ...pen, bold: code === 1 };
    else if (code === 38 || code === 39) pen = { ...pen, color: rgb || DEFAULT_PEN.color };
    else if (code === 48 || code === 49) pen = { ...pen, background: rgb };
  }
  return pen;
}

function draw(screen: string): string {
  const shapes: string[] = [];
  let pen = DEFAULT_PEN;
  for (const [row, line] of screen.split("\n").entries()) {
    let column = 0;
    for (const [at, piece] of line.split("\x1b[").entries()) {
      const end = at === 0 ? -1 : piece.indexOf("m");
      if (at > 0) pen = restyled(pen, piece.slice(0, end));
      const text = piece.slice(end + 1);
      const cells = (count: number) => (count * CELL.width).toFixed(1);
      const y = row * CELL.height;
      const box = `x="${cells(column)}" y="${y}" width="${cells(text.length)}" height="${CELL.height}"`;
      if (text && pen.background) shapes.push(`<rect ${box} fill="${pen.background}"/>`);
      const style = `fill="${pen.color}"${pen.bold ? ' font-weight="bold"' : ""}`;
      // SVG collapses spaces, so each stretch of words is placed by itself.
      for (const { 0: words, index } of text.matchAll(/\S+( \S+)*/g)) {
        const escaped = words.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
        const place = `x="${cells(column + index)}" y="${y + 13}" textLength="${cells(words.length)}"`;
        shapes.push(`<text ${place} ${style}>${escaped}</text>`);
      }
      column += text.length;
    }
  }
  return shapes.join("\n");
}

const tour = await startTour();
const { root, project, env } = tour.home;
const tmux = (...args: string[]): string =>
  execFileSync("tmux", ["-u", "-S", join(root, "tmux"), ...args], { env, cwd: project, encoding: "utf8" });

async function screenWith(pattern: RegExp): Promise<string> {
  for (let tries = 0; tries < 1800; tries++, await sleep(100))
    if (pattern.test(tmux("capture-pane", "-p"))) return tmux("capture-pane", "-p", "-e", "-N");
  throw new Error(`The tour never showed ${pattern}`);
}

try {
  const pi = ["env", "PI_TRUE_COLOR=1", process.execPath, PI_SCRIPT, "-e", REPOSITORY, "--use-theme", "dark"];
  // Pi would otherwise open with a warning about tmux.
  writeFileSync(join(root, ".tmux.conf"), "set -g extended-keys on\nset -gq extended-keys-format csi-u\n");
  tmux("new-session", "-d", "-x", `${COLUMNS}`, "-y", `${ROWS}`, ...pi, ...tour.args);
  await screenWith(/1\/4 Init/);
  tmux("send-keys", "Enter");
  const screens = [await screenWith(/to accept it[\s\S]*Try them/)];
  tmux("send-keys", "Enter");
  await screenWith(/Have three workers/);
  tmux("send-keys", "Enter");
  screens.push(await screenWith(/has a question[\s\S]*for you to answer[\s\S]*\? discount/));
  tmux("send-keys", "\x1b[200~/subagents\x1b[201~", "Enter");
  await screenWith(/0 active/);
  tmux("send-keys", "-l", "mdown\r");
  await screenWith(/3\/4 Review[\s\S]*3 to apply/);
  tmux("send-keys", "v");
  screens.push(await screenWith(/Math\.floor[\s\S]*esc back/));
  tmux("send-keys", "Escape");
  await screenWith(/esc close/);
  tmux("send-keys", "Space", "Space", "Space", "C", "y");
  screens.push(await screenWith(/Caught[\s\S]*1 marked[\s\S]*f fix and commit/));
  const [width, height] = [COLUMNS * CELL.width + 2 * MARGIN, ROWS * CELL.height + 2 * MARGIN];
  const place = (at: number) => `${(at % 2) * (width + MARGIN)} ${Math.floor(at / 2) * (height + MARGIN)}`;
  const windows = screens.map(
    (screen, at) =>
      `<g transform="translate(${place(at)})"><rect width="${width}" height="${height}" rx="8" fill="#18181e"/>` +
      `<g transform="translate(${MARGIN} ${MARGIN})">\n${draw(screen)}\n</g></g>`,
  );
  const head = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${2 * width + MARGIN} ${2 * height + MARGIN}"`;
  const font = 'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14" shape-rendering="crispEdges"';
  writeFileSync(join(REPOSITORY, "docs/screens.svg"), `${head} ${font}>\n${windows.join("\n")}\n</svg>\n`);
} finally {
  tmux("kill-server");
  await tour.close();
}
