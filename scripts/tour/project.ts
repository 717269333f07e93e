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

export const FILES = {
  "cart.js": "export function total(prices) {\n  return prices.reduce((sum, price) => sum + price);\n}\n",
  "price.js": 'export function format(cents) {\n  return "$" + (cents / 100).toFixed(2);\n}\n',
  "price.test.js": testOf("price", "format", "a price has two decimals", 'format(250), "$2.50"'),
  "package.json": '{ "type": "module" }\n',
};

export const CHECK = "node --test";

export const call = (name: string, args: object): Reply => ({ calls: [{ name, args }], streamMs: 1500 });
const say = (text: string): Reply => ({ text, streamMs: 1500 });
const write = (path: string, content: string): Reply => call("write", { path, content });
const edit = (path: string, oldText: string, newText: string): Reply =>
  call("edit", { path, edits: [{ oldText, newText }] });

interface Job {
  task: string;
  /** One for each of its requests. `answer` is the first message that followed its task. */
  steps(answer: string): Reply[];
}

export const JOBS: Record<string, Job> = {
  cart: {
    task: "An empty cart throws. Make it cost nothing.",
    steps: () => [
      call("read", { path: "cart.js" }),
      edit("cart.js", "sum + price)", "sum + price, 0)"),
      write("cart.test.js", testOf("cart", "total", "an empty cart costs nothing", "total([]), 0")),
      say("An empty cart now costs 0: `reduce` lacked a starting value."),
    ],
  },
  discount: {
    task: "Add percentage discounts.",
    steps(answer) {
      const [round, way, cents] = /\bup\b/i.test(answer) ? ["ceil", "up", 900] : ["floor", "down", 899];
      const code = `export function discounted(cents, percent) {\n  return Math.${round}((cents * (100 - percent)) / 100);\n}\n`;
      return [
        call("read", { path: "price.js" }),
        call("ask_parent", { question: "Round half a cent up or down?" }),
        write("discount.js", code),
        write(
          "discount.test.js",
          testOf("discount", "discounted", `it rounds ${way}`, `discounted(999, 10), ${cents}`),
        ),
        say(`Discounts work, and round ${way}.`),
      ];
    },
  },
  commas: {
    task: "Show prices with thousands separators.",
    steps: () => [
      call("read", { path: "price.js" }),
      edit("price.js", "toFixed(2)", 'toLocaleString("en-US")'),
      say("Prices now have commas."),
      {
        text: "The check is right: $2.50 has become $2.5.",
        ...edit("price.js", '"en-US")', '"en-US", { minimumFractionDigits: 2 })'),
      },
      say("Fixed: prices keep their two decimals."),
    ],
  },
};
