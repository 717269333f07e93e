// Joins the extension into the one file that entry/index.ts loads. An install from git has no development packages,
// so this uses Node alone: each module becomes a function that awaits its imports and returns its exports.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import nodeModule from "node:module";
import { dirname, join, posix } from "node:path";
import { Script } from "node:vm";
import { bundleFile, SOURCES } from "../entry/bundle-file.js";

const IMPORT = /^import\s+(?:\{([^}]*)\}|\* as (\w+))\s+from\s+"([^"]+)";/gm;
const EXPORT = /^export (default )?(?=(?:async function|function|class|const) (\w+))/gm;
const LINKER = `export function link(importThroughPi) {
  const loaded = new Map();
  const $import = (name) => {
    if (!loaded.has(name)) loaded.set(name, modules.has(name) ? modules.get(name)($import) : importThroughPi(name));
    return loaded.get(name);
  };
  return $import("./index.ts");
}`;

/**
 * Adds a module, and all that it imports.
 * @param {string} name Relative to the sources, such as ./ui/cards.ts.
 * @param {Map<string, string>} modules
 */
function add(name, modules) {
  if (modules.has(name)) return;
  modules.set(name, "");
  /** @param {string} path */
  const imported = (path) => {
    const target = path.startsWith(".") ? `./${posix.join(posix.dirname(name), path)}` : path;
    if (path.startsWith(".")) add(target, modules);
    return `$import("${target}")`;
  };
  /** @type {string[]} */
  const exported = [];
  const body = nodeModule
    .stripTypeScriptTypes(readFileSync(join(SOURCES, name), "utf8"))
    .replace(/\bimport\((?:"([^"]+)"\))?/g, (_, path) => (path ? imported(path) : "$import("))
    .replace(IMPORT, (_, names, whole, path) => {
      return `const ${whole ?? `{${names.replaceAll(" as ", ": ")}}`} = await ${imported(path)};`;
    })
    .replace(EXPORT, (_, isDefault, own) => {
      exported.push(isDefault ? `default: ${own}` : own);
      return "";
    });
  const wrapped = `async ($import) => {\n${body}\nreturn { ${exported.join(", ")} };\n}`;
  // Any other form of import or export is still there, and fails here with its file and line.
  new Script(wrapped.replaceAll("import.meta.url", "''"), { filename: join(SOURCES, name), lineOffset: -1 });
  const ownUrl = `new URL("${posix.join("../extension", name)}", import.meta.url).href`;
  modules.set(name, wrapped.replaceAll("import.meta.url", ownUrl));
}

if (!nodeModule.stripTypeScriptTypes) {
  console.error(`Node ${process.version} cannot bundle the extension. It works without, but Pi starts more slowly.`);
} else {
  const [file, modules] = [bundleFile(), new Map()];
  add("./index.ts", modules);
  const table = [...modules].map(([name, code]) => `["${name}", ${code}],\n`).join("");
  mkdirSync(dirname(file), { recursive: true });
  // A Pi that starts meanwhile must not find half a file.
  const partial = `${file}.${process.pid}`;
  writeFileSync(partial, `const modules = new Map([\n${table}]);\n${LINKER}\n`);
  renameSync(partial, file);
  const others = readdirSync(dirname(file)).map((name) => join(dirname(file), name));
  for (const other of others) if (!other.startsWith(file)) rmSync(other, { force: true });
}
