// Real tools install, test and commit in a confined worker, with no setting, on a home that has never run them.
// The packages come from the public registries.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, newWorld, RpcPi } from "../support/index.ts";
import { need } from "../support/needs.ts";
import { commitFiles } from "../support/shell.ts";

const CERTIFICATES = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE|PIP_CERT|CARGO_HTTP_CAINFO)$/;
const certificates = () => Object.fromEntries(Object.entries(process.env).filter(([name]) => CERTIFICATES.test(name)));
const printed = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim();

const manifest = (more = {}) => ({
  "package.json": {
    name: "tiny",
    version: "1.0.0",
    scripts: { test: `node -e "require('assert')(require('is-number')(1))"` },
    dependencies: { "is-number": "7.0.0" },
    ...more,
  },
});
const PYPROJECT =
  '[project]\nname = "tiny"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["six==1.16.0"]\n';
const IMPORT = "python -c 'import six'";

/** `cache` is in the home, and shows that the tool has used its usual place. */
const PROJECTS = {
  npm: { files: manifest(), script: "npm install && npm test", cache: ".npm/_cacache" },
  pnpm: { files: manifest(), script: "pnpm install && pnpm test", cache: ".local/share/pnpm/store" },
  yarn: { files: manifest(), script: "yarn install && yarn test" },
  "yarn 4": {
    needs: "corepack",
    files: { ...manifest({ packageManager: "yarn@4.9.1" }), "yarn.lock": "" },
    script: "export COREPACK_NPM_REGISTRY=https://registry.npmjs.org; corepack yarn install && corepack yarn test",
    cache: ".yarn/berry/cache",
  },
  bun: { files: manifest(), script: "bun install && bun run test", cache: ".bun/install/cache/is-number" },
  uv: { files: { "pyproject.toml": PYPROJECT }, script: `uv run ${IMPORT}`, cache: ".cache/uv" },
  poetry: {
    files: { "pyproject.toml": PYPROJECT },
    script: `poetry install --no-root && poetry run ${IMPORT}`,
    cache: ".cache/pypoetry/virtualenvs",
  },
  pip: {
    needs: "python3",
    script: `python3 -m venv .venv && . .venv/bin/activate && pip install six==1.16.0 && ${IMPORT}`,
    cache: ".cache/pip",
  },
  cargo: {
    files: {
      "Cargo.toml": '[package]\nname = "tiny"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
      "src/lib.rs": '#[test] fn prints() { assert_eq!(itoa::Buffer::new().format(1), "1"); }',
    },
    script: "cargo test --lib",
    cache: ".cargo/registry/cache",
  },
  go: {
    files: {
      "go.mod": "module tiny\ngo 1.19\n",
      "a_test.go": 'package tiny\nimport ("testing"; _ "example.com/one")\nfunc TestA(t *testing.T) {}\n',
      "example.com/one@v1.0.0/go.mod": "module example.com/one\n",
      "example.com/one@v1.0.0/one.go": "package one\n",
    },
    // A folder serves as the module proxy.
    script: `served=$TMPDIR/example.com/one/@v; mkdir -p $served && cp example.com/*/go.mod $served/v1.0.0.mod
      echo '{"Version":"v1.0.0"}' > $served/v1.0.0.info; echo v1.0.0 > $served/list
      git archive -o $served/v1.0.0.zip --prefix=example.com/one@v1.0.0/ HEAD:example.com/one@v1.0.0
      export GOPROXY=file://$TMPDIR GONOSUMDB=example.com GOFLAGS=-modcacherw
      go get example.com/one@v1.0.0 && go test -vet=off .`,
    cache: "go/pkg/mod/example.com",
  },
  make: {
    files: { Makefile: "test: a\n\t./a\n", "a.c": "int main(void) { return 0; }\n" },
    script: "make test",
  },
  husky: {
    needs: "npm",
    files: {
      ...manifest({ scripts: { prepare: "husky" }, dependencies: { husky: "9.1.7" } }),
      ".husky/pre-commit": "echo HOOK RAN\n",
    },
    script: "npm install",
    shows: "HOOK RAN",
  },
  "pre-commit": {
    files: {
      ".pre-commit-config.yaml":
        "repos:\n- repo: local\n  hooks:\n  - {id: a, name: HOOK RAN, entry: 'true', language: python, always_run: true}\n",
    },
    script: "pre-commit install",
    cache: ".cache/pre-commit/db.db",
    shows: "HOOK RAN",
  },
  chromium: {
    files: { "page.html": "<body><script>document.write('SUM ' + (1 + 1))</script></body>" },
    script: `chromium --headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
      ${process.getuid() === 0 ? "--no-sandbox" : ""} --user-data-dir=$(mktemp -d) --dump-dom file://$PWD/page.html`,
    shows: "SUM 2",
  },
};

async function workIn(files, script, prepare) {
  const world = await newWorld();
  world.write(join(world.root, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
  commitFiles(world, { ".gitignore": "node_modules\n.venv\ntarget\n", ...files });
  const env = certificates();
  // rustup's own cargo would look for its toolchains in this home.
  env.PATH = `${printed("rustc", "--print", "sysroot")}/bin:${world.env.PATH}`;
  await prepare?.(world);
  const pi = await RpcPi.start(world, { env });
  const commit = "git add --all && git commit --quiet --allow-empty --message Work && git log -1 --format='DONE %G?'";
  const answer = Promise.withResolvers();
  const report = (request) => {
    answer.resolve(request.messages.at(-1).text);
    return "done";
  };
  const confined = 'test -n "$OFFSHOOT_CONFINED" || exit';
  await pi.spawn("a", [bash(`${confined}\n(${script}) && ${commit}`), report], { worktree: true });
  const told = await answer.promise;
  return { world, told, notes: (await pi.result("a")).notes.join("\n") };
}

test.each(Object.entries(PROJECTS))("%s", async (name, { needs = name, files, script, cache, shows = "" }) => {
  need(needs);
  const { world, told, notes } = await workIn(files, script);
  expect(told).toMatch(/DONE N\n$/);
  expect(told).toContain(shows);
  expect(notes).not.toContain("denied");
  if (cache) expect(existsSync(join(world.root, cache)), cache).toBe(true);
});

test.each([true, false])(
  "pnpm, with its home on another disk (the project's disk has a store: %s)",
  async (hasStore) => {
    need("pnpm");
    let store;
    const files = { "web/package.json": manifest()["package.json"] };
    const { told } = await workIn(files, "cd web && pnpm install && pnpm test && pnpm store path", (world) => {
      const home = mkdtempSync("/dev/shm/pnpm-");
      world.closers.push(() => rmSync(home, { recursive: true }));
      world.env.PNPM_HOME = home;
      store = hasStore ? join(world.root, ".pnpm-store") : join(home, "store");
      if (hasStore) mkdirSync(store);
    });
    expect(told).toContain(`\n${store}/v10\nDONE N\n`);
  },
);

test("husky's hook runs confined when a change is committed", async () => {
  const files = {
    ...PROJECTS.husky.files,
    ".husky/pre-commit": "npm test && echo $OFFSHOOT_CONFINED > ~/.cache/hook\n",
  };
  files["package.json"] = { ...files["package.json"], scripts: { prepare: "husky", test: "true" } };
  const { world } = await workIn(files, "echo new > a.txt", async (world) => {
    Object.assign(world.env, certificates());
    world.configure({ setup: "npm install" });
    await world.run("npm", ["install", "--no-package-lock"]);
  });
  rmSync(join(world.root, ".cache/hook"), { force: true });
  expect(await world.cli("apply", "a", "--commit")).toMatchObject({ code: 0 });
  expect(readFileSync(join(world.root, ".cache/hook"), "utf8")).toBe("1\n");
});

test("sccache gets a server of its own, which ends with the run", async () => {
  need("sccache");
  const requests = "sccache --show-stats | grep -E '^Compile requests +[0-9]'";
  const { world, told } = await workIn(PROJECTS.make.files, `sccache cc -c a.c && ${requests}`, async (world) => {
    world.env.SCCACHE_SERVER_UDS = join(world.root, "sccache.sock");
    await world.run("sccache", ["--start-server"]);
    world.closers.push(() => world.run("sccache", ["--stop-server"]));
  });
  expect(told).toMatch(/requests +1\nDONE N\n$/);
  expect((await world.run("sh", ["-c", requests])).stdout).toMatch(/requests +0\n/);
  expect(world.children().filter(({ args }) => args[0].endsWith("sccache"))).toEqual([]);
});

test("a commit is signed with ssh", async () => {
  need("ssh-keygen");
  const { told } = await workIn({}, "true", async (world) => {
    const key = join(world.root, "key");
    await world.run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    const signers = world.write(join(world.root, "signers"), `test@example.com ${readFileSync(`${key}.pub`, "utf8")}`);
    const settings = { "gpg.format": "ssh", "gpg.ssh.allowedSignersFile": signers, "user.signingKey": key };
    for (const setting of Object.entries({ ...settings, "commit.gpgSign": "true" }))
      await world.run("git", ["config", "--global", ...setting]);
  });
  expect(told).toBe("DONE G\n");
});

test("a commit is signed with gpg, whose agent was not running and stays the user's", async () => {
  need("gpg");
  const { world, told } = await workIn({}, "! rm -r ~/.gnupg/private-keys-v1.d 2>/dev/null", async (world) => {
    mkdirSync(join(world.root, ".gnupg"), { mode: 0o700 });
    await world.run("gpg", ["--batch", "--passphrase", "", "--quick-gen-key", "Test <test@example.com>", "ed25519"]);
    await world.run("gpgconf", ["--kill", "all"]);
    await world.run("git", ["config", "--global", "commit.gpgSign", "true"]);
    world.closers.push(() => world.run("gpgconf", ["--kill", "all"]));
  });
  expect(told).toBe("DONE G\n");
  const agent = await world.run("gpg-connect-agent", ["--no-autostart", "getinfo pid", "/bye"]);
  expect(agent.stdout).toMatch(/^D \d+/);
});
