// Writes the samples up as Markdown.
import { readFileSync } from "node:fs";
import { availableParallelism, cpus, machine, release, totalmem, type } from "node:os";
import { join } from "node:path";
import { PI_SCRIPT } from "../scripts/scratch-home.ts";
import type { Contender } from "./contenders.ts";
import { FIGURES, type Figure, type Samples } from "./figures.ts";
import { RIVALS } from "./rivals.ts";
import { TARGETS, type Target } from "./targets.ts";

const number = (value: number): string =>
  value.toLocaleString("en-US", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
const amount = (figure: Figure, value: number): string => `${number(value)} ${FIGURES[figure][1]}`.trim();

function table(title: string, header: string[], rows: string[][]): string[] {
  if (rows.length === 0) return [];
  const lines = [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  return [`## ${title}`, lines.join("\n")];
}

function setting(rounds: number): string {
  const pi: { version: string } = JSON.parse(readFileSync(join(PI_SCRIPT, "../../../package.json"), "utf8"));
  const rivals = Object.entries(RIVALS).map(([name, version]) => `\`${name}\` ${version}`);
  return [
    `${cpus()[0]?.model ?? "Unknown processor"}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB,`,
    `${type()} ${release()} ${machine()}. Node ${process.versions.node}, Pi ${pi.version}, ${rivals.join(", ")}.`,
    `Rounds after the warm-up: ${rounds}. Each cell is a median, with the range in brackets. 1 MB is 10⁶ bytes.`,
  ].join("\n");
}

function figureRows(samples: Samples, contenders: Contender[]): string[][] {
  const cell = (figure: Figure, { name }: Contender): string => {
    const median = samples.median(figure, name);
    if (median === undefined) return "";
    const values = samples.sorted(figure, name);
    const [low, high] = [number(Math.min(...values)), number(Math.max(...values))];
    return amount(figure, median) + (low === high ? "" : ` (${low}–${high})`);
  };
  return (Object.keys(FIGURES) as Figure[]).flatMap((figure) => {
    const cells = contenders.map((contender) => cell(figure, contender));
    return cells.some(Boolean) ? [[FIGURES[figure][0], ...cells]] : [];
  });
}

function targetRows(samples: Samples, { contender, figure, atMost, baseline }: Target): string[][] {
  const value = samples.median(figure, contender);
  if (value === undefined) return [];
  const row = (limit: string, measured: string, holds: string): string[][] => [
    [FIGURES[figure][0], `≤ ${limit}`, measured, holds],
  ];
  const verdict = (actual: number): string => (actual <= atMost ? "yes" : "**no**");
  if (!baseline) return row(amount(figure, atMost), amount(figure, value), verdict(value));
  const limit = `${atMost} × ${baseline.title}`;
  const base = samples.median(baseline.figure, baseline.contender);
  if (base === undefined) return row(limit, amount(figure, value), "baseline not measured");
  const ratio = value / base;
  return row(limit, `${ratio.toFixed(3)} × (${number(value)} / ${amount(figure, base)})`, verdict(ratio));
}

export function report(samples: Samples, contenders: Contender[], rounds: number, failures: string[]): string {
  const targetTables = contenders.flatMap(({ name, title }) => {
    const rows = TARGETS.filter(({ contender }) => contender === name).flatMap((target) => targetRows(samples, target));
    return table(`Targets: ${title}`, ["Figure", "Target", "Measured", "Holds"], rows);
  });
  return [
    "# Benchmark",
    setting(rounds),
    ...table("Figures", ["Figure", ...contenders.map(({ title }) => title)], figureRows(samples, contenders)),
    ...targetTables,
    ...(failures.length > 0 ? ["## Failed", failures.map((failure) => `- ${failure}`).join("\n")] : []),
  ].join("\n\n");
}
