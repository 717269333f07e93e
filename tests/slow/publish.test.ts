// Publishing with the real npm, to a registry on loopback.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { REPOSITORY } from "../../scripts/scratch-home.ts";
import { newWorld } from "../support/index.ts";

test("a release that broke off can be run again, and the main package comes last", async () => {
  const world = await newWorld();
  const published = new Map();
  let refused = "pi-offshoot-darwin-arm64";
  const server = createServer(async (request, response) => {
    const name = request.url.slice(1);
    if (request.method === "GET")
      return response.writeHead(published.has(name) ? 200 : 404).end(JSON.stringify(published.get(name) ?? {}));
    const manifest = await json(request);
    if (name === refused || published.has(name)) return response.writeHead(403).end("{}");
    published.set(name, manifest);
    response.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.closers.push(() => server.close());
  const address = `//127.0.0.1:${server.address().port}/`;
  world.write(join(world.root, ".npmrc"), `registry=http:${address}\n${address}:_authToken=x\nupdate-notifier=false\n`);
  const names = ["pi-offshoot-linux-x64", refused, "pi-offshoot"];
  for (const name of names) world.write(`release/${name}/package.json`, { name, version: "1.0.0" });

  const publish = () => world.run(process.execPath, [join(REPOSITORY, "scripts/publish.ts"), "release"]);
  expect((await publish()).code).toBe(1);
  expect([...published.keys()]).toEqual(names.slice(0, 1));
  refused = undefined;
  expect(await publish()).toMatchObject({ code: 0, stdout: expect.stringContaining("is published already") });
  expect([...published.keys()]).toEqual(names);
});
