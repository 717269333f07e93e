//! The Python tests use real pip and uv, which fetch setuptools.

use super::*;
use std::fs;
use std::process::Command;

const PYPROJECT: &str = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n\
    [project]\nname = 'shop'\nversion = '1'\nscripts = {shop = 'shop:main'}\n";
const MAIN: &str = "def main(): print(__file__)\n";

struct Scene {
    _folder: tempfile::TempDir,
    root: PathBuf,
    checkout: PathBuf,
    worktree: PathBuf,
    env: Env,
}

impl Scene {
    fn new() -> Scene {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        // Too long for the first line of a script, and with a space.
        let (checkout, worktree) = (root.join("shop"), root.join(format!("my store/{}/fix-1", "x".repeat(200))));
        [&checkout, &worktree].iter().for_each(|top| fs::create_dir_all(top.join(".git")).unwrap());
        let mut env = Env::of_this_process();
        ["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"].iter().for_each(|name| env.remove(name));
        env.set("WORKTREE", worktree.to_string_lossy());
        Scene { _folder: folder, root, checkout, worktree, env }
    }

    fn write(&self, path: &str, text: &str) {
        for file in [self.checkout.join(path), self.worktree.join(path)] {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
    }

    fn activate(&mut self, virtualenv: &Path) {
        self.env.set("PATH", format!("{}/bin:{}", virtualenv.display(), self.env.get("PATH").unwrap()));
        self.env.set("VIRTUAL_ENV", virtualenv.to_string_lossy());
    }

    fn user(&self, script: &str) -> String {
        shell(&self.checkout, &self.env, script)
    }

    fn agent(&self, script: &str) -> String {
        shell(&self.worktree, &of_worktree(&self.checkout, &self.worktree, &self.env), script)
    }

    fn caveats(&self) -> Vec<Caveat> {
        caveats(&self.checkout, &self.worktree, &self.env, "pytest", SystemTime::now())
    }
}

/// Outside CI, a test that needs uv is skipped where that is missing.
fn lacks_uv() -> bool {
    let lacks = std::env::var_os("CI").is_none() && which::which("uv").is_err();
    if lacks {
        // Not with eprintln, which the test runner hides.
        let notice = format!("{} skips what needs uv\n", std::thread::current().name().unwrap_or_default());
        std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
    }
    lacks
}

fn shell(folder: &Path, env: &Env, script: &str) -> String {
    let mut command = Command::new("sh");
    env.apply_to(command.args(["-ec", script]).current_dir(folder));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[test]
fn the_checkouts_path_means_the_worktree_wherever_it_is_a_path() {
    let scene = Scene::new();
    fs::create_dir(scene.root.join("shop copy")).unwrap();
    std::os::unix::fs::symlink(&scene.checkout, scene.root.join("link")).unwrap();
    scene.write("data/a", "");
    std::os::unix::fs::symlink(scene.checkout.join("data"), scene.root.join("my data")).unwrap();
    let fill = |text: &str| {
        let [root, checkout, worktree] =
            [&scene.root, &scene.checkout, &scene.worktree].map(|path| path.to_str().unwrap());
        text.replace('R', "<r>")
            .replace('C', "<c>")
            .replace('W', worktree)
            .replace("<r>", root)
            .replace("<c>", checkout)
    };
    let changed = [
        ("C/.venv/bin:/usr/bin:C", "W/.venv/bin:/usr/bin:W"),
        ("--require C/hook.js -iC/include", "--require W/hook.js -iW/include"),
        ("sqlite:///C/dev.db", "sqlite:///W/dev.db"),
        ("R/link/new/bin:R/linked", "W/new/bin:R/linked"),
        ("sqlite:///R/link/dev.db --data='R/my data/a'", "sqlite:///W/dev.db --data='W/data/a'"),
    ];
    let kept = ["C2/bin", "C-old", "/mnt/diskC", "https://hostC/x", "C copy/bin", "C/../shared", "R/link/../shared"]
        .map(|same| (same, same));
    for (given, expected) in changed.into_iter().chain(kept) {
        let mut env = Env::default();
        ["ANY", "PI_CODING_AGENT_DIR"].iter().for_each(|name| env.set(name, fill(given)));
        let own = of_worktree(&scene.checkout, &scene.worktree, &env);
        assert_eq!(own.get("ANY"), Some(&*fill(expected)), "{given}");
        assert_eq!(own.get("PI_CODING_AGENT_DIR"), Some(&*fill(given)));
        assert_eq!(own.get("OFFSHOOT_ROOT"), scene.checkout.to_str());
    }
    let named = caveats(&scene.checkout, &scene.worktree, &Env::default(), &fill("cd C && make"), SystemTime::now());
    assert_eq!(named, [Caveat::NamesCheckout]);
}

#[test]
fn a_worktree_in_the_checkout_is_mapped_once_and_a_home_keeps_its_tools() {
    let scene = Scene::new();
    let (home, nested) = (&scene.checkout, scene.checkout.join(".store/fix-1"));
    fs::create_dir_all(nested.join("bin")).unwrap();
    let path = |first: &Path, second: &Path| format!("{}/bin:{}/.cargo/bin", first.display(), second.display());
    let mut env = Env::default();
    env.set("PATH", path(home, home));
    let twice = of_worktree(home, &nested, &of_worktree(home, &nested, &env));
    assert_eq!(twice.get("PATH"), Some(&*path(&nested, &nested)));
    env.set("HOME", home.to_string_lossy());
    assert_eq!(of_worktree(home, &nested, &env).get("PATH"), Some(&*path(&nested, home)));
}

#[test]
fn live_worktrees_have_different_ports_and_keep_them() {
    let (registry, store) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let claim = |number: usize| {
        let worktree = store.path().join(number.to_string());
        fs::create_dir_all(&worktree).unwrap();
        ports::claim_in(registry.path(), &worktree, &worktree).unwrap()
    };
    let claimed: Vec<u16> = std::thread::scope(|scope| {
        let claims: Vec<_> = (0..16).map(|number| scope.spawn(move || claim(number))).collect();
        claims.into_iter().map(|claim| claim.join().unwrap()).collect()
    });
    for (number, port) in claimed.iter().enumerate() {
        assert_eq!(claimed.iter().filter(|other| other.abs_diff(*port) < 10).count(), 1, "{claimed:?}");
        assert_eq!(claim(number), *port);
    }
    // Those of a worktree that has gone are free, but not while a server of its is left.
    let (number, &port) = claimed.iter().enumerate().min_by_key(|(_, port)| **port).unwrap();
    fs::remove_dir_all(store.path().join(number.to_string())).unwrap();
    let _server = std::net::TcpListener::bind(("127.0.0.1", port + 9)).unwrap();
    assert!(!claimed.contains(&claim(16)));
}

#[test]
#[ignore = "installs packages; `npm run test:slow` runs it"]
fn slow_a_copied_virtualenv_becomes_the_worktrees_own() {
    if lacks_uv() {
        return;
    }
    let pip = "python3 -m venv .venv; .venv/bin/pip install -q -e .";
    for (package, install) in [("src/shop", pip), ("shop", "uv venv -q; uv pip install -q -e .")] {
        let mut scene = Scene::new();
        scene.write("pyproject.toml", PYPROJECT);
        scene.write(&format!("{package}/__init__.py"), MAIN);
        scene.user(&format!("{install}; cp -a .venv \"$WORKTREE\""));
        scene.activate(&scene.checkout.join(".venv"));
        assert_eq!(active_virtualenvs(&scene.checkout, &scene.env), [Path::new(".venv")]);
        assert!(matches!(scene.caveats()[..], [Caveat::LeadsBack { .. }]));

        adopt(&scene.checkout, &scene.worktree, Path::new(".venv")).unwrap();
        assert_eq!(scene.caveats(), []);
        let main_in = |top: &Path| format!("{}/{package}/__init__.py", top.display());
        assert_eq!(scene.agent("shop"), main_in(&scene.worktree));
        assert_eq!(scene.user("set +e; . \"$WORKTREE/.venv/bin/activate\"; shop"), main_in(&scene.worktree));
        scene.agent(if install == pip { "pip uninstall -qy shop" } else { "uv pip uninstall -q shop" });
        assert!(!scene.worktree.join(".venv/bin/shop").exists());
        assert_eq!(scene.user("shop"), main_in(&scene.checkout));

        if install != pip {
            let before = last_install(&scene.checkout.join(".venv")).unwrap();
            scene.agent("uv pip install -q --python \"$OFFSHOOT_ROOT/.venv\" -e .");
            assert!(last_install(&scene.checkout.join(".venv")).unwrap() > before);
            restore_users(&scene.checkout, &scene.worktree, &scene.env).unwrap();
            assert_eq!(scene.user("shop"), main_in(&scene.checkout));
        }
    }
}

#[test]
#[ignore = "installs packages; `npm run test:slow` runs it"]
fn slow_an_environment_outside_imports_the_worktree_first_and_is_left_working() {
    if lacks_uv() {
        return;
    }
    // Setuptools leads to the first with a list of folders, and to the second with a module.
    for package in ["src/shop", "shop"] {
        let mut scene = Scene::new();
        scene.write("pyproject.toml", PYPROJECT);
        scene.write(&format!("{package}/__init__.py"), MAIN);
        scene.write(&format!("{package}/old.py"), "");
        scene.worktree = scene.root.join("fix-2");
        scene.user("cp -a . ../fix-2; uv venv -q ../outside");
        scene.activate(&scene.root.join("outside"));
        scene.user("uv pip install -q -e .");
        assert_eq!(Vec::from_iter(shared_environments(&scene.checkout, &scene.env)), [scene.root.join("outside")]);
        let main_in = |top: &Path| format!("{}/{package}/__init__.py", top.display());
        assert_eq!((scene.agent("shop"), scene.caveats()), (main_in(&scene.worktree), Vec::new()));
        scene.agent(&format!("rm {package}/old.py; cd /; ! python -c 'import shop.old'"));

        scene.agent("uv pip install -q -e .");
        assert_eq!(scene.user("shop"), main_in(&scene.worktree));
        let other = scene.root.join("fix-3");
        scene.user("for n in 2 3; do mkdir -p .git/all/$n ../fix-$n; rm -rf ../fix-$n/.git; echo gitdir: $PWD/.git/all/$n > ../fix-$n/.git; done");
        let of_other = caveats(&scene.checkout, &other, &scene.env, "pytest", SystemTime::now());
        assert_eq!((of_other, scene.caveats()), (vec![Caveat::OtherWorktree { path: scene.worktree.clone() }], vec![]));
        restore_users(&scene.checkout, &scene.worktree, &scene.env).unwrap();
        assert_eq!(scene.user("shop"), main_in(&scene.checkout));

        if package == "src/shop" {
            scene.agent("mv src/shop src/store");
            assert_eq!(scene.caveats(), [Caveat::FallsBack { path: package.into() }]);
        } else {
            scene.user("uv pip install -q .");
            assert!(matches!(scene.caveats()[..], [Caveat::InstalledCopy { .. }]));
        }
    }
}

#[test]
fn dependencies_beside_the_checkout_are_named() {
    let scene = Scene::new();
    ["shared", "crate"].iter().for_each(|name| fs::create_dir(scene.root.join(name)).unwrap());
    scene.write("package.json", r#"{"dependencies": {"a": "file:../shared", "b": "file:../absent"}}"#);
    scene.write("crates/a/Cargo.toml", "b = { path = \"../b\" }\nc = { path = \"../../../crate\" }");
    scene.write("crates/b/Cargo.toml", "");
    assert_eq!(outside_dependencies(&scene.checkout, Path::new("")), ["../crate", "../shared"].map(Path::new));
}

#[test]
fn cargo_builds_apart_where_the_user_has_one_folder_for_all() {
    let mut scene = Scene::new();
    scene.write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2024'");
    scene.write("src/lib.rs", "");
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"].iter().for_each(|name| scene.env.remove(name));
    scene.env.set("CARGO_HOME", scene.root.to_string_lossy());
    let target = |scene: &Scene| {
        let json: serde_json::Value = serde_json::from_str(&scene.agent("cargo metadata --no-deps")).unwrap();
        Path::new(json["target_directory"].as_str().unwrap()).strip_prefix(&scene.worktree).unwrap().to_owned()
    };
    assert_eq!(target(&scene), Path::new("target"));
    fs::write(scene.root.join("config.toml"), "build.target-dir = 'all'").unwrap();
    assert!(target(&scene).starts_with(".git"));
    scene.env.set("CARGO_TARGET_DIR", scene.root.join("other").to_string_lossy());
    assert!(target(&scene).starts_with(".git"));
}

#[test]
fn a_copied_file_that_names_the_checkout_through_a_link_leads_to_the_worktree() {
    let scene = Scene::new();
    std::os::unix::fs::symlink(&scene.root, scene.root.join("code")).unwrap();
    std::os::unix::fs::symlink(&scene.checkout, scene.root.join("link")).unwrap();
    let root = scene.root.display();
    scene.write("web/.env.local", &format!("A={root}/link/dev.db\nB=\"{root}/code/shop/up\"\nC={root}/code/other\n"));
    adopt(&scene.checkout, &scene.worktree, Path::new("web/.env.local")).unwrap();
    let worktree = scene.worktree.display();
    assert_eq!(
        fs::read_to_string(scene.worktree.join("web/.env.local")).unwrap(),
        format!("A={worktree}/dev.db\nB=\"{worktree}/up\"\nC={root}/code/other\n")
    );
}
