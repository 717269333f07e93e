// A project whose set-up and check keep state, and changes that seem to work only because of what is left behind.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** It fails in a folder where it has run before. */
export const SETUP =
  "mkdir modules out && cp schema out/schema && for name in $(ls packages); do echo whole > modules/$name; done";
export const CHECK = "make -s";

/** Each file in `uses` is a test. As in many a Makefile, one that has passed is not run again until it is edited. */
export const FILES = {
  ".gitignore": "modules\nout\n*.local\n",
  Makefile: "all: $(patsubst uses/%,out/%.ok,$(wildcard uses/*))\nout/%.ok: uses/%\n\tsh $< && touch $@\n",
  schema: "first\n",
  "helpers/one": "1\n",
  "helpers/two": "2\n",
  "packages/left": "",
  "uses/helper": "test -e helpers/one\n",
  "uses/package": "test -e modules/left\n",
  "uses/schema": "grep -qx first out/schema\n",
};

/** A command for an agent that starts from the user's present files, and whether its change passes on those. */
export function anyChange({ world, random, count }, name) {
  const anyIn = (folder) => random.pick(readdirSync(join(world.project, folder)));
  const helper = anyIn("helpers");
  const installed = anyIn("packages");
  const version = readFileSync(join(world.project, "schema"), "utf8").trim();
  const use = (test) => `echo '${test}' > uses/${name}`;
  const follow = (from, to) => `grep -l -e '${from}' uses/* | xargs -r sed -i 's,${from},${to},'`;
  const server = `"$MARKERS/${name}"`;
  const sound = {
    "adds a helper": `echo ${name} > helpers/${name}`,
    "uses a helper": use(`test -e helpers/${helper}`),
    "renames a helper": `mv helpers/${helper} helpers/${name}; ${follow(`helpers/${helper}$`, `helpers/${name}`)}`,
    "uses a package": use(`test -e modules/${installed}`),
    "swaps a package": `mv packages/${installed} packages/${name}; ${follow(`modules/${installed}$`, `modules/${name}`)}`,
    "uses the schema": use(`grep -qx ${version} out/schema`),
    "moves the schema on": `echo ${name} > schema; ${follow(`-qx ${version} `, `-qx ${name} `)}`,
    "spoils its own build": "rm -r modules; touch out/*",
  };
  const unsound = {
    "deletes the helpers": "rm helpers/*",
    "drops the packages": "rm packages/*",
    "edits only the schema": `echo ${name} > schema`,
    "patches a package": `echo patched > modules/${installed}; ${use(`grep -q patched modules/${installed}`)}`,
    "needs an ignored file": `touch ${name}.local; ${use(`test -e ${name}.local`)}`,
    "needs its server": `setsid sleep 600 >/dev/null 2>&1 & echo $! > ${server}; ${use(`grep -qs . /proc/$(cat ${server})/cmdline`)}`,
  };
  const isSound = random.percent(70);
  const [kind, change] = random.pick(Object.entries(isSound ? sound : unsound));
  count(`change: ${kind}`);
  return { isSound, command: `${CHECK}; ${change}; ${CHECK}; echo ${name} > a-${name}; echo ${name} > z-${name}` };
}

/** Runs the set-up and the check in a plain new clone of a commit, or else of the user's files. Returns how they failed. */
export async function failureInClone(world, commit) {
  const takeFiles = 'git --work-tree "$0" add --all; git reset -q --hard $(git commit-tree -m Files $(git write-tree))';
  const script = `clone=$(mktemp -d "$HOME/clone-XXXXXX"); trap 'rm -rf "$clone"' EXIT
    git clone -qn "$0" "$clone"; cd "$clone"; git config user.name User; git config user.email user@example.org
    ${commit ? `git checkout -q ${commit}` : takeFiles}
    sh -c '${SETUP}'; ${CHECK}`;
  const { code, stderr } = await world.run("sh", ["-ec", script, world.project]);
  return code === 0 ? undefined : `exit code ${code}: ${stderr}`;
}
