//! The policy, under the real kernel. Every file and process that a test aims at is a decoy of its own.

use super::own_folder::OwnFolder;
use super::{Policy, Scope, Strength, denials, strength, system, variables};
use crate::model::Denial;
use crate::protocol::Env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// A home in the temporary folder, with a checkout and two worktrees.
struct Scene {
    _folder: tempfile::TempDir,
    home: PathBuf,
    scope: Scope,
    env: Env,
}

impl Scene {
    fn new() -> Scene {
        let folder = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(folder.path()).unwrap();
        let scope = Scope {
            worktree: home.join("trees/own"),
            checkout: home.join("project"),
            guarded: vec![home.join(".pi/agent")],
            granted: Vec::new(),
        };
        let mut env = Env::default();
        env.set("HOME", home.to_string_lossy());
        env.set("PATH", "/usr/bin:/bin");
        env.set("TMPDIR", std::env::temp_dir().to_string_lossy());
        let scene = Scene { _folder: folder, home, scope, env };
        let decoys = "project/a project/.git/HEAD project/.git/own/HEAD trees/other/a .pi/agent/a Documents/a .bashrc";
        decoys.split(' ').for_each(|file| scene.write(file, "old"));
        scene.write("trees/own/.git", "gitdir: ../../project/.git/own");
        scene
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.home.join(path).parent().unwrap()).unwrap();
        fs::write(self.home.join(path), text).unwrap();
    }

    fn policy(&self) -> Policy {
        self.scope.create_missing(&self.env);
        Policy::of(&self.scope, &self.env).unwrap()
    }

    /// Returns what the script complained of, if it failed.
    fn run(&self, script: &str) -> Result<(), String> {
        let policy = self.policy();
        let mut shell = system::command(&policy, "/bin/sh".as_ref());
        self.env.apply_to(shell.args(["-c", script]).current_dir(&self.scope.worktree).stderr(Stdio::piped()));
        let output = system::spawn(&policy, &mut shell).unwrap().wait_with_output().unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }

    /// The kernel and `allows`, which the tools ask, must agree.
    fn assert_writable(&self, expected: bool, paths: &str) {
        for path in paths.split_whitespace() {
            let outcome = self.run(&format!("mkdir -p \"$(dirname ~/{path})\" && echo new >> ~/{path}"));
            assert_eq!(outcome.is_ok(), expected, "{path}: {outcome:?}");
            assert_eq!(self.policy().allows(&self.home.join(path)), expected, "{path}");
        }
    }

    fn denials(&self, output: &str) -> Vec<Denial> {
        let output = output.replace('~', &self.home.to_string_lossy());
        denials::in_output(&self.scope, &self.env, &self.scope.worktree, &output).unwrap()
    }

    fn denied(&self, path: &str, remedy: Option<&str>) -> Denial {
        Denial::Write { path: self.home.join(path), remedy: remedy.map(|remedy| self.home.join(remedy)) }
    }
}

/// Without confinement these tests are skipped, but never in CI.
fn confined_scene() -> Option<Scene> {
    let is_possible = strength() == Ok(Strength::WritesAndSignals);
    assert!(is_possible || std::env::var_os("CI").is_none(), "{:?}", strength());
    is_possible.then(Scene::new)
}

#[test]
fn only_the_worktree_its_git_folder_and_caches_are_writable() {
    let Some(scene) = confined_scene() else { return };
    scene.assert_writable(true, "trees/own/new/a project/.git/own/HEAD .cache/pip/a");
    scene.assert_writable(false, "project/a project/.git/HEAD trees/other/a trees/new .pi/agent/a Documents/a .bashrc");
    assert_eq!(scene.run("mkdir a b && : > a/x && ln a/x b/y && mv a b/ && echo > /dev/null"), Ok(()));
    for script in ["rm -r ~/Documents", "mv ~/Documents .", ": > ~/Documents/a", "ln -s ~/Documents l && echo > l/a"] {
        assert!(scene.run(script).is_err(), "{script}");
    }
    assert_eq!(fs::read_to_string(scene.home.join("Documents/a")).unwrap(), "old");
}

#[test]
fn only_its_own_processes_can_be_signalled() {
    let Some(scene) = confined_scene() else { return };
    let mut decoy = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    let outcome = scene.run(&format!("kill {}", decoy.id()));
    let has_survived = decoy.try_wait().unwrap().is_none();
    decoy.kill().unwrap();
    decoy.wait().unwrap();
    assert!(has_survived);
    assert_eq!(scene.denials(&outcome.unwrap_err()), [Denial::Signal]);
    assert_eq!(scene.run("sleep 600 & kill $!"), Ok(()));
}

#[test]
fn a_cache_is_made_for_a_tool_that_may_be_used_and_its_settings_stay_closed() {
    let Some(mut scene) = confined_scene() else { return };
    ["bin/cargo", "trees/own/gradlew"].iter().for_each(|sign| scene.write(sign, ""));
    scene.env.set("PATH", format!("{}/bin:/usr/bin:/bin", scene.home.display()));
    scene.env.set("UV_CACHE_DIR", scene.home.join("moved").to_string_lossy());
    scene.assert_writable(true, ".cargo/registry/a .cargo/.package-cache .gradle/caches/a moved/a");
    scene.assert_writable(false, ".cargo/config.toml .cargo/bin/a .gradle/gradle.properties");
    assert!(!scene.home.join(".pub-cache").exists());
}

#[test]
fn a_setting_of_the_users_moves_a_cache_and_one_of_the_project_does_not() {
    let Some(scene) = confined_scene() else { return };
    scene.write(".npmrc", "prefix=~/programs\ncache = \"${HOME}/npm\"\ncache-dir=~/\n");
    scene.write(".config/pnpm/config.yaml", "storeDir: ~/store\n");
    scene.write(".config/go/env", &format!("GOCACHE={}/built\n", scene.home.display()));
    scene.write("trees/own/.npmrc", "cache=~/Documents\n");
    scene.assert_writable(true, "npm/a store/a built/a");
    scene.assert_writable(false, "programs/a Documents/a .npmrc");
}

#[cfg(target_os = "linux")]
#[test]
fn pnpm_is_told_its_store_only_on_another_disk_and_if_nobody_has_chosen_one() {
    let mut scene = Scene::new();
    let named = |scene: &Scene| super::pnpm::store_to_name(&scene.scope.worktree, &scene.env);
    scene.write(".local/share/pnpm/a", "");
    assert_eq!(named(&scene), None);

    let disk = tempfile::tempdir_in("/dev/shm").unwrap();
    scene.scope.worktree = disk.path().join("trees/own");
    fs::create_dir_all(&scene.scope.worktree).unwrap();
    // Any pnpm that has run on this disk has left a store at its top, and that one comes first.
    let topmost = Some(PathBuf::from("/dev/shm/.pnpm-store")).filter(|store| store.is_dir());
    assert_eq!(named(&scene), topmost.clone().or(Some(scene.home.join(".local/share/pnpm/store"))));
    let store = disk.path().join(".pnpm-store");
    fs::create_dir(&store).unwrap();
    assert!(scene.policy().allows(&store));
    assert_eq!(named(&scene), topmost.or(Some(store)));
    scene.write(".npmrc", "store-dir=~/store");
    assert_eq!(named(&scene), None);
}

#[test]
fn no_default_opens_up_what_is_protected() {
    let Some(mut scene) = confined_scene() else { return };
    ["project/tmp/a", ".cache/store/a", ".cache/pip/a"].iter().for_each(|file| scene.write(file, "old"));
    scene.scope.guarded.push(scene.home.join(".cache/store"));
    scene.env.set("TMPDIR", scene.home.join("project/tmp").to_string_lossy());
    scene.env.set("GOCACHE", scene.home.to_string_lossy());
    scene.env.set("PIP_CACHE_DIR", scene.home.join("project/cache").to_string_lossy());
    scene.write("trees/own/.git", "gitdir: ../../project/.git");
    scene.write("trees/own/.gitmodules", "path = ../other");
    scene.write("trees/other/.git/HEAD", "old");
    scene
        .assert_writable(false, "project/tmp/a project/cache/a .cache/store/a project/.git/HEAD trees/other/.git/HEAD");
    scene.assert_writable(false, ".bashrc");
    scene.assert_writable(true, ".cache/pip/a");
}

#[test]
fn the_users_active_environment_stays_closed_among_the_caches() {
    let Some(mut scene) = confined_scene() else { return };
    let active = ".cache/pypoetry/virtualenvs/app";
    [&format!("{active}/lib/a"), ".cache/pypoetry/virtualenvs/own/a"].iter().for_each(|file| scene.write(file, "old"));
    scene.env.set("VIRTUAL_ENV", scene.home.join(active).to_string_lossy());
    scene.assert_writable(false, &format!("{active}/lib/a {active}/new"));
    scene.assert_writable(true, ".cache/pypoetry/virtualenvs/own/a .cache/pypoetry/artifacts/a .cache/uv/a");
    let complaint = scene.run("rm $VIRTUAL_ENV/lib/a").unwrap_err();
    assert_eq!(scene.denials(&complaint), [scene.denied(&format!("{active}/lib/a"), Some(active))]);
    scene.scope.granted.push(scene.home.join(active));
    scene.assert_writable(true, &format!("{active}/lib/a"));
}

#[test]
fn a_repository_of_dotfiles_keeps_its_caches() {
    let Some(mut scene) = confined_scene() else { return };
    scene.scope.checkout = scene.home.clone();
    scene.assert_writable(true, ".cache/pip/a");
    scene.assert_writable(false, ".bashrc");
}

#[test]
fn submodules_and_what_the_user_grants_are_writable() {
    let Some(mut scene) = confined_scene() else { return };
    scene.write("trees/own/.gitmodules", "[submodule \"lib\"]\n\tpath = vendor/lib\n");
    scene.write("trees/own/vendor/lib/.git", "gitdir: ../../../../project/.git/modules/lib/own");
    scene.write("project/.git/modules/lib/own/config", "[lfs]\n\tstorage = \"../../../large\"\n");
    scene.write("project/.git/large/a", "old");
    scene.scope.granted = vec![scene.home.join(".tool/new"), scene.home.join(".bashrc")];
    scene.assert_writable(true, "project/.git/modules/lib/own/HEAD project/.git/large/a .tool/new/a .bashrc");
    scene.assert_writable(false, "project/.git/modules/lib/HEAD .tool/a");
}

#[test]
fn a_link_beside_the_worktree_can_be_made_if_the_project_needs_one() {
    let Some(scene) = confined_scene() else { return };
    let link = "ln -s ~/shared ../shared";
    assert!(scene.run(link).is_err());
    scene.write("project/go.mod", "replace a => ../shared");
    scene.write("shared/a", "old");
    assert_eq!(scene.run(link), Ok(()));
    scene.assert_writable(false, "trees/shared/a trees/other/a trees/new");
}

#[test]
fn the_temporary_folder_is_replaced_only_if_it_holds_something_protected() {
    let mut scene = Scene::new();
    let own = OwnFolder::of(&scene.scope).unwrap();
    let replacement = |scene: &Scene| variables::changes(&scene.scope, &scene.env, &own).remove("TMPDIR").flatten();
    assert!(scene.policy().allows(Path::new(&replacement(&scene).unwrap())));
    assert!(!scene.policy().allows(&std::env::temp_dir().join("new")));

    scene.write("tmp/a", "");
    scene.env.set("TMPDIR", scene.home.join("tmp").to_string_lossy());
    assert_eq!(replacement(&scene), None);
    assert!(scene.policy().allows(&scene.home.join("tmp/new")));
}

#[test]
fn a_private_folder_goes_after_its_worktree() {
    let [kept, gone] = [Scene::new(), Scene::new()];
    let folders = [&kept, &gone].map(|scene| OwnFolder::of(&scene.scope).unwrap());
    drop(gone);
    folders[0].remove_outlived();
    assert_eq!(folders.map(|own| own.temporary().exists()), [true, false]);
}

#[test]
fn a_denial_is_read_from_what_programs_print() {
    let scene = Scene::new();
    for (output, path, remedy) in [
        ("/bin/sh: line 1: ~/.bashrc: Permission denied", ".bashrc", Some(".bashrc")),
        ("sh: 1: cannot create ~/new.log: Permission denied", "new.log", None),
        ("sh: 1: cannot create ~/.tool/my db: Permission denied", ".tool/my db", Some(".tool")),
        ("mkdir: cannot create directory ‘~/.tool’: Permission denied", ".tool", Some(".tool")),
        ("Error: EACCES: permission denied, open '~/.config/a/b.json'", ".config/a/b.json", Some(".config/a")),
        ("PermissionError: [Errno 13] Permission denied: '~/.config/new.json'", ".config/new.json", None),
        (
            "failed to create directory `~/.tool`\n\nCaused by:\n  Permission denied (os error 13)",
            ".tool",
            Some(".tool"),
        ),
        ("line 225, in makedirs\nPermissionError: [Errno 13] Permission denied: '~/.tool'", ".tool", Some(".tool")),
        ("+ mkdir out\nsh: 1: cannot create ~/.newrc: Permission denied", ".newrc", None),
        ("open ~/Documents/b: operation not permitted", "Documents/b", Some("Documents")),
        ("fatal: Unable to create '~/project/.git/index.lock': Permission denied", "project/.git/index.lock", None),
        ("rm: cannot remove '../other/a': Permission denied", "trees/other/a", None),
        ("touch: ~/.pi/agent/a: Operation not permitted", ".pi/agent/a", None),
    ] {
        assert_eq!(scene.denials(output), [scene.denied(path, remedy)], "{output}");
    }
    for output in ["sh: ~/trees/own/run.sh: Permission denied", "git@host: Permission denied (publickey).", "~/a: gone"]
    {
        assert_eq!(scene.denials(output), [], "{output}");
    }
    let complaint = "E   [Errno 13] Permission denied: '~/.tool'\n\n\n\n\n";
    let of_pytest = format!("{complaint}exist_ok = True\n\n>   ???\n{complaint}{complaint}");
    assert_eq!(scene.denials(&of_pytest), [scene.denied(".tool", Some(".tool"))]);
    let many: String = (0..100).map(|n| format!("rm: cannot remove '~/Documents/{n}': Permission denied\n")).collect();
    assert_eq!(scene.denials(&many), [scene.denied("Documents/0", Some("Documents"))]);
}
