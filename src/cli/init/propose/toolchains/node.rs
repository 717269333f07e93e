//! The part for a `package.json`: with npm, pnpm, Yarn or Bun, alone or in a workspace.

use super::super::part::{Kind, Part, quoted};
use super::super::project::Folder;
use serde_json::Value;

pub const MANIFEST: &str = "package.json";
const LOCKS: [(&str, &str); 5] = [
    ("pnpm", "pnpm-lock.yaml"),
    ("yarn", "yarn.lock"),
    ("bun", "bun.lock"),
    ("bun", "bun.lockb"),
    ("npm", "package-lock.json"),
];
/// The usual names of scripts, the best first.
const TEST_SCRIPTS: &str = "test test:unit test-unit test:run test:ci test-ci tests";
const EXTRA_SCRIPTS: [(Kind, &str); 3] = [
    (
        Kind::Types,
        "typecheck type-check check-types check:types types:check test:types lint:types test:typecheck check",
    ),
    (Kind::Lint, "lint lint:check test:lint"),
    (Kind::Format, "format:check format-check check-format prettier:check test:format fmt:check check:format"),
];

struct Manager {
    /// How it is started, which may be through Corepack.
    program: String,
    install: String,
    /// Goes before a program that the project has installed.
    exec: String,
    /// Runs the script `{}` in each member of the workspace that has it.
    in_members: String,
}

struct Package<'a> {
    folder: Folder<'a>,
    manifest: Value,
    manager: Manager,
    /// The manifests of its members, if it is a workspace. Examples and the like are left out.
    members: Vec<Value>,
}

pub fn part(folder: Folder, _: &[Vec<String>]) -> Part {
    let root = folder.workspace_root(members_of);
    let all_members = members_of(folder);
    let in_product = all_members.iter().filter(|member| !folder.keeps_aside(member.path));
    let members = in_product.map(|member| member.json(MANIFEST)).collect();
    let package = Package { folder, manifest: folder.json(MANIFEST), manager: manager(root), members };

    let lists = ["dependencies", "devDependencies", "optionalDependencies"];
    let is_workspace = root.path != folder.path || !all_members.is_empty();
    let installs = is_workspace || lists.iter().any(|list| !package.manifest[list].is_null());
    let mut setup = package.manager.install.clone();
    if root.path == folder.path && package.is_embedded() {
        setup += &format!(" && {}", package.run("build"));
    }
    let tests = package.tests();
    let copy = ["node_modules/", "!**/node_modules/.cache/"].map(String::from);
    Part {
        setup: installs.then(|| root.step(setup)),
        extras: package.extras().into_iter().map(|(kind, line)| (kind, folder.step(line))).collect(),
        copy: if installs { copy.into() } else { Vec::new() },
        covers_below: !tests.is_empty() || !package.members.is_empty(),
        tests: tests.into_iter().map(|line| folder.step(line)).collect(),
        spellings: package.manager.spellings(),
        ..Part::default()
    }
}

pub fn script_of<'a>(manifest: &'a Value, name: &str) -> Option<&'a str> {
    manifest["scripts"][name].as_str().filter(|script| !script.contains("no test specified"))
}

pub fn uses(manifest: &Value, package: &str) -> bool {
    ["dependencies", "devDependencies"].iter().any(|list| !manifest[list][package].is_null())
}

pub fn members_of(folder: Folder) -> Vec<Folder> {
    let pnpm: Value = serde_saphyr::from_str(&folder.text("pnpm-workspace.yaml")).unwrap_or_default();
    let manifest = folder.json(MANIFEST);
    let lists = [&pnpm["packages"], &manifest["workspaces"], &manifest["workspaces"]["packages"]];
    let patterns = lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    folder.members(&patterns.map(String::from).collect::<Vec<_>>(), MANIFEST)
}

/// The install only brings the copied packages up to date, which `npm ci` would delete. It updates a lock file that
/// is there, and makes no other.
fn manager(root: Folder) -> Manager {
    let manifest = root.json(MANIFEST);
    let named = manifest["packageManager"].as_str().and_then(|named| named.split_once('@'));
    let locked = LOCKS.into_iter().find(|(_, lock)| root.has(lock)).map(|(name, _)| name);
    let of_workspace = root.has("pnpm-workspace.yaml").then_some("pnpm");
    let name = named.map(|(name, _)| name).or(locked).or(of_workspace).unwrap_or("npm");
    let has_lock = LOCKS.into_iter().any(|(owner, lock)| owner == name && root.has(lock));
    let is_modern_yarn = match named {
        Some((_, version)) => !version.starts_with("1."),
        None => root.has(".yarnrc.yml") || starts_as_modern_lock(root),
    };
    let needs_corepack = ["pnpm", "yarn"].contains(&name) && !root.project.has_program(name);
    let through = if needs_corepack && root.project.has_program("corepack") { "corepack " } else { "" };
    let with = |program: &str, flags: &str, lockless: &str, exec: &str, in_members: &str| Manager {
        program: format!("{through}{program}"),
        install: format!("{through}{program} install{flags}{}", if has_lock { "" } else { lockless }),
        exec: format!("{through}{exec}"),
        in_members: in_members.replace("{program}", &format!("{through}{program}")),
    };
    let through_npm = "npm run {} --workspaces --if-present";
    // pnpm and Bun would make hard links, through which an edit reaches the checkout. Under CI=true, pnpm and Yarn
    // would refuse a changed manifest. pnpm would ask before it replaces packages from another store.
    let pnpm_flags = " --prefer-offline --no-frozen-lockfile --package-import-method clone-or-copy \
                      --config.confirmModulesPurge=false";
    let bun_flags = if cfg!(target_os = "macos") { "" } else { " --backend copyfile" };
    match name {
        "pnpm" => with("pnpm", pnpm_flags, "", "pnpm exec", "{program} --recursive run {}"),
        "yarn" if is_modern_yarn => {
            with("yarn", " --no-immutable", "", "yarn", "{program} workspaces foreach -A run {}")
        }
        "yarn" => with("yarn", " --prefer-offline", " --pure-lockfile", "yarn", through_npm),
        "bun" => with("bun", bun_flags, " --no-save", "bunx", &format!("bun run --filter {} {{}}", quoted("*"))),
        _ => with("npm", " --prefer-offline --no-audit --no-fund", " --no-save", "npx", through_npm),
    }
}

/// Only its start is read, since a lock file is often too large to be read as text.
fn starts_as_modern_lock(root: Folder) -> bool {
    use std::io::BufRead;
    let Ok(lock) = std::fs::File::open(root.absolute().join("yarn.lock")) else { return false };
    std::io::BufReader::new(lock).lines().take(10).map_while(Result::ok).any(|line| line.starts_with("__metadata:"))
}

impl Manager {
    /// CI may have a program of its own that finds the manager.
    fn spellings(&self) -> Vec<(&'static str, String)> {
        let own = LOCKS.iter().map(|(name, _)| *name).find(|name| self.program.split(' ').next_back() == Some(name));
        let started = own.map(|name| (name, self.program.clone()));
        started.into_iter().chain([("nr", format!("{} run", self.program))]).collect()
    }
}

impl Package<'_> {
    fn script(&self, name: &str) -> Option<&str> {
        script_of(&self.manifest, name)
    }

    fn run(&self, name: &str) -> String {
        let program = &self.manager.program;
        // `bun test` is Bun's own runner, and not the script.
        if name == "test" && program != "bun" { format!("{program} test") } else { format!("{program} run {name}") }
    }

    /// Go compiles only once the files that it embeds are there.
    fn is_embedded(&self) -> bool {
        let is_here = |file: &&std::path::PathBuf| file.parent() == Some(self.folder.path);
        let names = self.folder.files_below().filter(is_here).filter_map(|file| file.file_name()?.to_str());
        let mut go_files = names.filter(|name| name.ends_with(".go"));
        self.script("build").is_some() && go_files.any(|name| self.folder.text(name).contains("//go:embed"))
    }

    /// Turborepo and Nx first build what a member needs.
    fn run_in_members(&self, name: &str) -> Option<String> {
        self.members.iter().find_map(|member| script_of(member, name))?;
        let Manager { exec, in_members, .. } = &self.manager;
        Some(if self.folder.text("turbo.json").contains(&format!("\"{name}\"")) {
            format!("{exec} turbo run {name}")
        } else if self.folder.has("nx.json") {
            format!("{exec} nx run-many -t {name}")
        } else {
            in_members.replace("{}", name)
        })
    }

    /// Its own scripts with these names, and then those of its members.
    fn scripts(&self, names: &str) -> Vec<String> {
        let own = names.split(' ').filter(|name| self.script(name).is_some()).map(|name| self.run(name));
        own.chain(names.split(' ').filter_map(|name| self.run_in_members(name))).collect()
    }

    fn tests(&self) -> Vec<String> {
        let is_test_file = |file: &std::path::PathBuf| file.to_string_lossy().contains(".test.");
        let has_own_runner = self.manager.program == "bun" && self.folder.files_below().any(is_test_file);
        self.scripts(TEST_SCRIPTS).into_iter().chain(has_own_runner.then(|| "bun test".into())).collect()
    }

    fn extras(&self) -> Vec<(Kind, String)> {
        let of_kind = |(kind, names): (Kind, &str)| self.scripts(names).into_iter().map(move |line| (kind, line));
        EXTRA_SCRIPTS.into_iter().flat_map(of_kind).chain(self.compiler().map(|line| (Kind::Types, line))).collect()
    }

    fn compiler(&self) -> Option<String> {
        let compiler = if uses(&self.manifest, "vue-tsc") { "vue-tsc" } else { "tsc" };
        // Without `--build`, a configuration that only refers to others checks no file.
        let flag = if self.folder.json("tsconfig.json")["references"].is_array() { "--build" } else { "--noEmit" };
        (uses(&self.manifest, "typescript") && self.folder.has("tsconfig.json"))
            .then(|| format!("{} {compiler} {flag}", self.manager.exec))
    }
}
