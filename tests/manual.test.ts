import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../scripts/scratch-home.ts";

const read = (file) => readFileSync(join(REPOSITORY, file), "utf8");
const anchorsOf = (page) =>
  read(page)
    .match(/(?<=^#+ ).*/gm)
    .map((heading) =>
      heading
        .toLowerCase()
        .replaceAll(" ", "-")
        .replace(/[^\w-]/g, ""),
    );

test("every link in the manual leads to a file and a heading", () => {
  const links = globSync(["*.md", "docs/*.md"], { cwd: REPOSITORY }).flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => {
      return { page, file: path ? join(dirname(page), path) : page, anchor };
    }),
  );
  const leads = ({ file, anchor }) =>
    existsSync(join(REPOSITORY, file)) && (!anchor || anchorsOf(file).includes(anchor));
  expect(links.length).toBeGreaterThan(0);
  expect(links.filter((link) => !leads(link))).toEqual([]);
});

test("the manual names every setting", () => {
  const schema = JSON.parse(read("config.schema.json"));
  const keys = [schema, ...Object.values(schema.$defs)].flatMap(({ properties = {} }) => Object.keys(properties));
  const page = read("docs/configuration.md");
  expect(keys).toContain("costUsd");
  expect(keys.filter((key) => !["`", "."].some((before) => page.includes(before + key)))).toEqual([]);
});
