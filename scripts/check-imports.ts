// `npm run lint`: imports run down the layout of docs/architecture.md, and never in a circle.
import { globSync, readFileSync } from "node:fs";
import { posix } from "node:path";

interface Layout {
  root: string;
  /** From the top. Rooms of one floor may import each other, one way. */
  floors: string[][];
  importsOf(file: string, sources: Sources): string[];
}
type Sources = Map<string, string>;
type Graph = Map<string, Set<string>>;

/** `a::{b, c::d}` as `a::b` and `a::c::d`. */
function unbraced(path: string): string[] {
  const group = /([\w:]*)\{([^{}]*)\}/.exec(path);
  if (!group) return path.split(",").filter(Boolean);
  const items = (group[2] ?? "").split(",").filter(Boolean);
  return unbraced(path.replace(group[0], items.map((item) => group[1] + item).join(",")));
}

function rustImports(file: string, sources: Sources): string[] {
  // An inline module of tests has another `super`.
  const code = (sources.get(file) ?? "")
    .replace(/\/\/.*/g, "")
    .replace(/^mod tests \{[\s\S]*/m, (tests) => tests.replaceAll("super::", ""));
  const own = file.replace(/(\/mod|\/main)?\.rs$/, "");
  const uses = [...code.matchAll(/\buse ([\w\s:{},*]+);/g)].flatMap(([, path = ""]) =>
    unbraced(path.replace(/ as \w+|\s/g, "")),
  );
  const paths = [...uses, ...(code.match(/\b(crate|super)(::\w+)+/g) ?? [])];
  const fileOf = (module: string) => [`${module}.rs`, `${module}/mod.rs`].find((name) => sources.has(name));
  return paths.flatMap((path) => {
    let module = own;
    for (const step of path.split("::")) {
      if (step === "crate") module = "src";
      else if (step === "super") module = posix.dirname(module);
      else if (fileOf(`${module}/${step}`)) module += `/${step}`;
      else {
        // An item that a folder's mod.rs only passes on belongs to the file that defines it.
        const defines = new RegExp(
          `^pub\\S* (async )?(struct|enum|trait|type|fn|const) ${step.replace("*", "")}\\b`,
          "m",
        );
        const definer = [...sources].find(([name, text]) => posix.dirname(name) === module && defines.test(text));
        if (definer && step !== "*" && module !== own) return definer[0];
        break;
      }
    }
    return fileOf(module) ?? [];
  });
}

function typeScriptImports(file: string, sources: Sources): string[] {
  const specifiers = (sources.get(file) ?? "").matchAll(/\b(?:from|import)\s*\(?"(\.[^"]+)"/g);
  return [...specifiers].map(([, path = ""]) => posix.join(posix.dirname(file), path));
}

const floors = (list: string) => list.split(" > ").map((floor) => floor.split(" "));

const LAYOUTS: Layout[] = [
  {
    root: "src",
    floors: floors(
      "main.rs > cli > supervisor > driver workspace panes > launch store environment confine > state change > ipc home os > protocol wording > model",
    ),
    importsOf: rustImports,
  },
  {
    root: "extension",
    floors: floors("index.ts > bus > tools commands ui > delivery fork > link > host > child > protocol.ts"),
    importsOf: typeScriptImports,
  },
];

function circleIn(graph: Graph): string[] | undefined {
  const cleared = new Set<string>();
  const visit = (node: string, trail: string[]): string[] | undefined => {
    if (trail.includes(node)) return [...trail.slice(trail.indexOf(node)), node];
    if (cleared.has(node)) return undefined;
    cleared.add(node);
    return [...(graph.get(node) ?? [])].map((next) => visit(next, [...trail, node])).find(Boolean);
  };
  return [...graph.keys()].map((node) => visit(node, [])).find(Boolean);
}

function problemsOf({ root, floors, importsOf }: Layout): string[] {
  const names = globSync(`${root}/**/*.{rs,ts,js}`).map((name) => name.replaceAll("\\", "/"));
  const sources: Sources = new Map(names.map((name) => [name, readFileSync(name, "utf8")]));
  const roomOf = (file: string) => file.split("/")[1] ?? "";
  const floorOf = (file: string) => floors.findIndex((rooms) => rooms.includes(roomOf(file)));
  const problems = new Set<string>();
  const [files, rooms]: [Graph, Graph] = [new Map(), new Map()];
  const link = (graph: Graph, from: string, to: string) =>
    from === to || graph.set(from, (graph.get(from) ?? new Set<string>()).add(to));
  for (const file of names) {
    if (floorOf(file) < 0) problems.add(`${file} lies outside the layout`);
    for (const imported of importsOf(file, sources)) {
      if (floorOf(imported) < floorOf(file)) problems.add(`${file} imports upward: ${imported}`);
      else link(rooms, `${root}/${roomOf(file)}`, `${root}/${roomOf(imported)}`);
      // A Rust module's files extend the types of its mod.rs, which declares them.
      const isOwnModule = imported.endsWith("/mod.rs") && file.startsWith(`${posix.dirname(imported)}/`);
      // Code may call a hook of its tests, which import it.
      if (!isOwnModule && !imported.includes("/tests/")) link(files, file, imported);
    }
  }
  const circles = [circleIn(files), circleIn(rooms)].flatMap((circle) =>
    circle ? `a circle: ${circle.join(" > ")}` : [],
  );
  return [...problems, ...circles];
}

const problems = LAYOUTS.flatMap(problemsOf);
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
