// The tour's small repository, and what each of its three workers does to it.
import type { Reply } from "../scripted-model.ts";

const testOf = (module: string, name: string, title: string, assertion: string): string =>
  `import assert from "node:assert";
import { test } from "node:test";
import { ${name} } from "./${module}.js";

test("${title}", () => {
  assert.equal(${assertion});
});
`;

const CHANGELOG = "docs/changelog.md";
const LAST_ENTRY = "- Show prices in dollars.\n";

export const FILES = {
  [CHANGELOG]: `# Changes\n\n${LAST_ENTRY}`,
  "cart.js": "export function total(prices) {\n  return prices.reduce((sum, price) => sum + price);\n}\n",
  "price.js": 'export function format(cents) {\n  return "$" + (cents / 100).toFixed(2);\n}\n',
  "price.test.js": testOf("price", "format", "a price has two decimals", 'format(250), "$2.50"'),
  "package.json": '{ "type": "module", "scripts": { "test": "node --test" } }\n',
};

export const PROMPT = "Have three workers fix the empty cart, add discounts and format prices.";

export const call = (name: string, args: object): Reply => ({ calls: [{ name, args }], streamMs: 1000 });
const say = (text: string): Reply => ({ text, streamMs: 1000 });
const write = (path: string, content: string): Reply => call("write", { path, content });
const edit = (path: string, ...pairs: [string, string][]): Reply =>
  call("edit", { path, edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });
/** All three add their line at one place, where git alone would find a conflict. */
const note = (line: string): Reply => ({
  ...edit(CHANGELOG, [LAST_ENTRY, `${LAST_ENTRY}- ${line}\n`]),
  streamMs: 200,
});
const report = (text: string, subject: string): Reply => say(`${text}\n\nCommit message:\n${subject}`);

/** `prices` renames the function that `discount` starts to call. Whichever of them lands second does this. */
export const RESOLVE_STEPS = [
  edit("discount.js", ["{ format }", "{ formatPrice }"], ["format(", "formatPrice("]),
  say("Discounts now call `formatPrice`, which used to be `format`."),
];

interface Job {
  task: string;
  /** One for each of its requests. `answer` is the first message that followed its task. */
  steps(answer: string): Reply[];
}

export const JOBS: Record<string, Job> = {
  cart: {
    task: "An empty cart throws. Make it cost nothing.",
    steps: () => [
      edit("cart.js", ["sum + price)", "sum + price, 0)"]),
      write("cart.test.js", testOf("cart", "total", "an empty cart costs nothing", "total([]), 0")),
      note("An empty cart costs nothing."),
      report("An empty cart now costs 0: `reduce` lacked a starting value.", "Let an empty cart cost nothing"),
    ],
  },
  discount: {
    task: "Add percentage discounts.",
    steps(answer) {
      const [round, way, price] = /\bup\b/i.test(answer) ? ["ceil", "up", "$9.00"] : ["floor", "down", "$8.99"];
      const code = `import { format } from "./price.js";

export function discounted(cents, percent) {
  return format(Math.${round}((cents * (100 - percent)) / 100));
}
`;
      const test = testOf("discount", "discounted", `it rounds ${way}`, `discounted(999, 10), "${price}"`);
      return [
        call("read", { path: "price.js" }),
        call("ask_parent", { question: "Round half a cent up or down?" }),
        write("discount.js", code),
        write("discount.test.js", test),
        note("Add discounts."),
        report(`Discounts work, and round ${way}.`, "Add percentage discounts"),
      ];
    },
  },
  prices: {
    task: "Show prices with thousands separators, and rename format to formatPrice.",
    steps: () => [
      edit("price.js", ["format(", "formatPrice("], ["toFixed(2)", 'toLocaleString("en-US")']),
      edit("price.test.js", ["{ format }", "{ formatPrice }"], ["format(", "formatPrice("]),
      note("Put commas in prices."),
      say("Prices now have commas."),
      {
        text: "The check is right: $2.50 has become $2.5.",
        ...edit("price.js", ['"en-US")', '"en-US", { minimumFractionDigits: 2 })']),
      },
      report("Fixed: prices keep their two decimals.", "Put commas in prices"),
    ],
  },
};
