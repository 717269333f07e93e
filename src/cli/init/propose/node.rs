//! The part for a `package.json`: with npm, pnpm, Yarn or Bun, alone or in a workspace.

use super::is_aside;
use super::node_scripts::{EXTRAS, Scripts, needs_browser, only_reads, script_of};
use super::part::{Extra, Part, quoted};
use super::project::{Folder, mentions};
use serde_json::Value;

const MANIFEST: &str = "package.json";
const LOCKS: [(&str, &str); 5] = [
    ("pnpm", "pnpm-lock.yaml"),
    ("yarn", "yarn.lock"),
    ("bun", "bun.lock"),
    ("bun", "bun.lockb"),
    ("npm", "package-lock.json"),
];
/// Scripts that run the tests once, and need no browser.
const UNIT_TESTS: [&str; 6] = ["test:unit", "test-unit", "test:run", "test:ci", "test-ci", "tests"];
const BUILDS: [&str; 7] = ["build", "build:test", "build:ci", "build:packages", "build:lib", "build:all", "compile"];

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

pub fn part(folder: Folder) -> Part {
    let root = folder.workspace_root(members_of);
    let all_members = members_of(folder);
    let in_product = all_members.iter().filter(|member| !is_aside(folder.path, member.path));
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
        covers_below: tests.is_some() || !package.members.is_empty(),
        tests_need_browser: package.tests_need_browser(),
        tests: tests.map(|line| folder.step(line)),
        ..Part::default()
    }
}

fn members_of(folder: Folder) -> Vec<Folder> {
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

fn ways_to_run(script: &str) -> [String; 6] {
    ["run", "npm", "pnpm", "yarn", "bun", "nr"].map(|before| format!("{before} {script}"))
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

    fn ci_runs(&self, name: &str) -> bool {
        ways_to_run(name).iter().any(|words| self.folder.project.ci_says(words))
    }

    /// The build that CI runs before this script. The members of a workspace often import each other's builds.
    /// Turborepo and Nx see to that themselves.
    fn build_before(&self, script: &str) -> Option<String> {
        let builds_itself = self.folder.has("turbo.json") || self.folder.has("nx.json");
        if builds_itself || self.members.is_empty() {
            return None;
        }
        let comes_before = |build: &&str| {
            self.script(build).is_some()
                && self.folder.project.ci_builds_before(&ways_to_run(build), &ways_to_run(script))
        };
        BUILDS.into_iter().find(comes_before).map(|build| self.run(build))
    }

    /// Go compiles only once the files that it embeds are there.
    fn is_embedded(&self) -> bool {
        let is_here = |file: &&std::path::PathBuf| file.parent() == Some(self.folder.path);
        let names = self.folder.files_below().filter(is_here).filter_map(|file| file.file_name()?.to_str());
        let mut go_files = names.filter(|name| name.ends_with(".go"));
        self.script("build").is_some() && go_files.any(|name| self.folder.text(name).contains("//go:embed"))
    }

    fn uses(&self, package: &str) -> bool {
        ["dependencies", "devDependencies"].iter().any(|list| !self.manifest[list][package].is_null())
    }

    /// Turborepo and Nx first build what a member needs.
    fn run_in_members(&self, name: &str, is_fit: fn(&str) -> bool) -> Option<String> {
        let scripts: Vec<_> = self.members.iter().filter_map(|member| script_of(member, name)).collect();
        if scripts.is_empty() || !scripts.into_iter().all(is_fit) {
            return None;
        }
        let Manager { exec, in_members, .. } = &self.manager;
        Some(if self.folder.text("turbo.json").contains(&format!("\"{name}\"")) {
            format!("{exec} turbo run {name}")
        } else if self.folder.has("nx.json") {
            format!("{exec} nx run-many -t {name}")
        } else {
            in_members.replace("{}", name)
        })
    }

    /// The script that holds the tests: `test`, unless that never ends, needs a browser, or is not what CI runs.
    fn test_script(&self) -> Option<&'static str> {
        let mut others = UNIT_TESTS.into_iter().filter(|name| self.script(name).is_some());
        let Some(plain) = self.script("test") else { return others.next() };
        let is_unfit = needs_browser(plain) || mentions(plain, "--watch") || mentions(plain, "--watchAll");
        let is_preferred =
            |name: &&str| is_unfit || name.ends_with("unit") && self.ci_runs(name) && !self.ci_runs("test");
        others.find(is_preferred).or(Some("test"))
    }

    /// A workspace's own script usually just runs those of its members.
    fn tests_need_browser(&self) -> bool {
        let of_members: Vec<_> = self.members.iter().filter_map(|member| script_of(member, "test")).collect();
        let own = self.test_script().and_then(|name| self.script(name));
        let has_only_real_browser = self.uses("puppeteer") && !self.uses("jsdom") && !self.uses("happy-dom");
        has_only_real_browser
            || own.is_some_and(needs_browser)
            || !of_members.is_empty() && of_members.into_iter().all(needs_browser)
    }

    fn tests(&self) -> Option<String> {
        let is_test_file = |file: &std::path::PathBuf| file.to_string_lossy().contains(".test.");
        let has_own_runner = self.manager.program == "bun" && self.folder.files_below().any(is_test_file);
        let own = self.test_script().map(|name| self.run(name));
        let scripted = own.or_else(|| self.run_in_members("test", |_| true));
        let tests = scripted.or_else(|| has_own_runner.then(|| "bun test".into()))?;
        let build = self.build_before(self.test_script().unwrap_or("test"));
        Some(build.into_iter().chain([tests]).collect::<Vec<_>>().join(" && "))
    }

    /// For each kind that the tests do not include: a script of its own, its members' scripts, or the compiler.
    fn extras(&self) -> Vec<(Extra, String)> {
        let scripts = Scripts { own: &self.manifest, members: &self.members };
        let mut covered = self.test_script().map(|name| scripts.whole(name)).unwrap_or_default();
        let named = EXTRAS.map(|wanted| scripts.find(&wanted, |name| self.ci_runs(name)));
        let build = named.iter().flatten().find_map(|name| self.build_before(name));
        let mut extras = Vec::from_iter(build.map(|line| (Extra::Types, line)));
        for (wanted, own) in EXTRAS.iter().zip(&named) {
            if wanted.is_in(&covered) {
                continue;
            }
            let in_members = || wanted.names.iter().find_map(|name| self.run_in_members(name, only_reads));
            // A lint often runs the compiler too, and then with the project's own flags.
            let is_in_other = named.iter().flatten().any(|name| wanted.is_in(&scripts.whole(name)));
            let compiler = || self.compiler().filter(|_| wanted.kind == Extra::Types && !is_in_other);
            if own.is_empty() {
                extras.extend(in_members().or_else(compiler).map(|line| (wanted.kind, line)));
            }
            extras.extend(own.iter().map(|name| (wanted.kind, self.run(name))));
            covered.extend(own.iter().flat_map(|name| scripts.whole(name)));
        }
        extras
    }

    fn compiler(&self) -> Option<String> {
        let compiler = if self.uses("vue-tsc") { "vue-tsc" } else { "tsc" };
        // Without `--build`, a configuration that only refers to others checks no file.
        let flag = if self.folder.json("tsconfig.json")["references"].is_array() { "--build" } else { "--noEmit" };
        (self.uses("typescript") && self.folder.has("tsconfig.json"))
            .then(|| format!("{} {compiler} {flag}", self.manager.exec))
    }
}
