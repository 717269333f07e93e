//! Where a confined command may write. The tools and the shell both go by this one value.

use super::own_folder::OwnFolder;
use super::{Scope, caches, pnpm};
use crate::environment::outside_dependencies;
use crate::home::projects::git_folder;
use crate::protocol::Env;
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};

/// What programs write to without changing a file. Disks are not among them.
const DEVICES: &str = "null zero full random urandom tty ptmx pts fuse kvm dri kfd dxg nvidia fd dtracehelper";
const TEMPORARY: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "/dev/mqueue"];
/// `OFFSHOOT_MARKS` holds the empty files by which macOS finds an agent's processes.
const MARKS_VARIABLE: &str = "OFFSHOOT_MARKS";
const DEEPEST_SUBMODULE: usize = 8;

#[derive(Debug, Default)]
pub struct Policy {
    /// These files and folders exist, and their paths lead through no link.
    pub writable: Vec<PathBuf>,
    /// What is there may be written to, but nothing may be made or removed.
    pub devices: Vec<PathBuf>,
    /// Where new symbolic links may be made. A set-up must be able to supply a dependency such as `../shared`.
    #[cfg_attr(windows, expect(dead_code))]
    pub links: Option<PathBuf>,
}

/// With every link followed, also where the end of the path does not exist.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let through = |above: &Path| Some(dunce::canonicalize(above).ok()?.join(path.strip_prefix(above).ok()?));
    path.ancestors().find_map(through).unwrap_or(path.to_owned()).components().collect()
}

/// What no default may open up. The kernel cannot deny a folder inside one that it allows.
pub(super) struct Protected {
    pub home: Option<PathBuf>,
    /// The user's active Python environments. Poetry and others keep those among their caches.
    pub environments: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Protected {
    pub fn of(scope: &Scope, env: &Env) -> Protected {
        let mut folders = vec![scope.checkout.clone()];
        folders.extend(git_folder(&scope.checkout));
        // Other worktrees lie beside this one.
        folders.extend(scope.worktree.parent().map(Path::to_owned));
        folders.extend(scope.guarded.iter().cloned());
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(|name| env.get(name)).map(Path::new);
        let mut environments: Vec<_> = active.filter(|prefix| prefix.is_absolute()).map(resolved).collect();
        environments.retain(|prefix| !prefix.starts_with(resolved(&scope.worktree)));
        folders.extend(environments.iter().cloned());
        Protected {
            environments,
            home: env.get("HOME").map(|home| resolved(Path::new(home))),
            folders: folders.iter().map(|folder| resolved(folder)).collect(),
        }
    }

    /// Whether allowing this folder would allow a protected one.
    pub fn lies_in(&self, folder: &Path) -> bool {
        self.folders.iter().chain(&self.home).any(|protected| protected.starts_with(folder))
    }

    /// A repository of dotfiles holds the whole home, and does not make the caches there its own.
    pub fn holds(&self, path: &Path) -> bool {
        let holds_home = |folder: &Path| self.home.as_ref().is_some_and(|home| home.starts_with(folder));
        self.folders.iter().any(|folder| path.starts_with(folder) && !holds_home(folder))
    }

    pub fn overlaps(&self, path: &Path) -> bool {
        self.lies_in(path) || self.holds(path)
    }

    /// Whether allowing this protected folder would open no other.
    pub fn is_alone(&self, folder: &Path) -> bool {
        let others = self.folders.iter().chain(&self.home).filter(|other| other.starts_with(folder)).count();
        others == 1 && folder.components().count() > 2
    }

    /// The cache itself or, if something protected lies in it, all that is beside that. Nothing new can be made there.
    fn open_parts(&self, cache: PathBuf) -> Vec<PathBuf> {
        if self.holds(&cache) || self.home.as_ref().is_some_and(|home| home.starts_with(&cache)) {
            return Vec::new();
        }
        if !self.lies_in(&cache) {
            return vec![cache];
        }
        entries(&cache).filter(|entry| !entry.is_symlink()).flat_map(|entry| self.open_parts(entry)).collect()
    }
}

impl Scope {
    /// Makes what a policy should allow and cannot, since it does not exist yet.
    pub fn create_missing(&self, env: &Env) {
        let protected = Protected::of(self, env);
        let here = std::env::current_dir().unwrap_or_default();
        caches::create_missing(env, &[&self.worktree, &here], |cache| !protected.overlaps(&resolved(cache)));
        if let Some(common) = caches::common(env).filter(|common| protected.lies_in(&resolved(common))) {
            caches::create_usual(&common, |cache| !protected.overlaps(&resolved(cache)));
        }
        // Where this fails, the command's own error names the path.
        for granted in self.granted.iter().filter(|granted| !granted.exists()) {
            fs::create_dir_all(granted).ok();
        }
    }
}

impl Policy {
    pub fn of(scope: &Scope, env: &Env) -> Result<Policy> {
        let protected = Protected::of(scope, env);
        let mut shared = temporary_folders(env);
        let caches = caches::all(env).into_iter().chain(pnpm::store_on_disk_of(&scope.worktree));
        shared.extend(caches.flat_map(|cache| protected.open_parts(resolved(&cache))));
        let mut writable = existing(shared);
        writable.retain(|path| !protected.overlaps(path));

        // A `.git` file that has been bent to the user's own git folder must not open that up.
        let repositories = existing(git_folders(&scope.worktree, DEEPEST_SUBMODULE));
        writable.extend(repositories.into_iter().filter(|folder| !protected.lies_in(folder)));

        let mut own = vec![scope.worktree.clone(), OwnFolder::of(scope)?.temporary()];
        own.extend(env.get(MARKS_VARIABLE).map(PathBuf::from));
        own.extend(scope.granted.iter().cloned());
        writable.extend(existing(own));
        writable.sort();
        writable.dedup();

        let needs_links = !outside_dependencies(&scope.checkout, Path::new("")).is_empty();
        let links = scope.worktree.parent().filter(|_| needs_links).map(resolved);
        Ok(Policy { writable, devices: devices(), links })
    }

    pub fn allows(&self, path: &Path) -> bool {
        let path = resolved(path);
        self.writable.iter().chain(&self.devices).any(|allowed| path.starts_with(allowed))
    }
}

pub(super) fn users_temporary(env: &Env) -> &Path {
    Path::new(env.get("TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or("/tmp"))
}

fn temporary_folders(env: &Env) -> Vec<PathBuf> {
    let mut folders = Vec::from(TEMPORARY.map(PathBuf::from));
    folders.push(users_temporary(env).to_owned());
    folders.extend(env.get("XDG_RUNTIME_DIR").map(PathBuf::from));
    if cfg!(target_os = "macos") {
        // Apple's compilers have their caches beside the temporary folder.
        folders.push(users_temporary(env).join("../C"));
    }
    folders
}

fn existing(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter(|path| path.is_absolute()).flat_map(dunce::canonicalize).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn devices() -> Vec<PathBuf> {
    let is_wanted = |device: &PathBuf| {
        let name = device.file_name().unwrap_or_default().to_string_lossy();
        DEVICES.split(' ').any(|known| name == known) || name.starts_with("nvidia")
    };
    let mut devices: Vec<_> = entries(Path::new("/dev")).filter(is_wanted).collect();
    // A process writes its own settings there, as a browser's sandbox does.
    devices.extend(cfg!(target_os = "linux").then(|| PathBuf::from("/proc")));
    devices
}

/// The values of a key in one of git's settings files, in whatever section.
fn values_in(file: &Path, key: &str) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs.filter(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().trim_matches('"').to_owned()).collect()
}

/// Those of the repository at `top` and of its submodules, with a store of large files that they share with the user.
fn git_folders(top: &Path, depth: usize) -> Vec<PathBuf> {
    let Some(own) = git_folder(top) else { return Vec::new() };
    let mut folders: Vec<_> = values_in(&own.join("config"), "storage").iter().map(|store| own.join(store)).collect();
    folders.push(own);
    if depth > 0 {
        let submodules = values_in(&top.join(".gitmodules"), "path").into_iter().map(|path| resolved(&top.join(path)));
        let inside = resolved(top);
        for submodule in submodules.filter(|submodule| submodule.starts_with(&inside) && *submodule != inside) {
            folders.extend(git_folders(&submodule, depth - 1));
        }
    }
    folders
}
