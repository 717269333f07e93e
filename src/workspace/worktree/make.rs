//! Makes a worktree: its git folders, its files, copies of ignored ones, and the user's `post-checkout` hook.

use super::{Worktree, git_folder, include, output, place, private_files, sparse};
use crate::environment;
use crate::model::{Commits, WorkspaceNote};
use crate::os::files;
use crate::workspace::disk;
use crate::workspace::git::{Settings, TOP};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

pub struct Made {
    pub notes: Vec<WorkspaceNote>,
    /// The submodules that could not be checked out, each with the reason.
    pub lacks: Vec<(PathBuf, String)>,
    /// The single ignored files that it has copies of.
    pub copied: Vec<PathBuf>,
    /// Whether it has a copy of anything but installed packages and caches.
    pub has_private_files: bool,
    /// Whether files that git sees may differ from the commits.
    pub may_differ: bool,
}

/// `ignored` is what `include::ignored` gives, if the caller has asked already.
pub fn make(worktree: &Worktree, commits: &Commits, ignored: Option<Vec<PathBuf>>) -> Result<Made> {
    let top = commits.get(Path::new(TOP)).context("No commit is stored for the worktree")?;
    let settings = worktree.user.settings()?;
    files::create_folder(&worktree.owner_folder)?;
    place::create(&worktree.path)?;
    check_out(worktree, Path::new(TOP), top, &settings)?;
    place::link_neighbours(&worktree.user.folder, &worktree.path)?;
    let mut lacks = Vec::new();
    for (path, commit) in commits.iter().skip(1) {
        if let Err(error) = check_out_submodule(worktree, path, commit) {
            disk::remove_folder(&worktree.path.join(path))?;
            files::create_folder(&worktree.path.join(path))?;
            lacks.push((path.clone(), format!("{error:#}")));
        }
    }
    let present = Vec::from_iter(commits.keys().filter(|path| lacks.iter().all(|(lacking, _)| lacking != *path)));
    let wanted = worktree.wanted()?;
    let ignored = ignored.map_or_else(|| include::ignored(&worktree.user, &wanted, present.iter().copied()), Ok)?;
    let mut notes = include::copy(worktree, &wanted, &ignored);
    let copied = private_files::copied(worktree, &wanted, &ignored);
    private_files::exclude(worktree, &present, &copied)?;
    let mut copies = ignored.iter().map(|path| worktree.path.join(path)).filter(|copy| copy.exists());
    let has_private_files = copies.any(|copy| !output::is_supply(&copy));
    let has_hook = settings.has_hook("post-checkout");
    if has_hook {
        // As `git worktree add` would run it, but a failure stops nothing.
        let nothing = "0".repeat(top.len());
        let arguments = [nothing.as_ref(), top.as_ref(), "1".as_ref()];
        let failure = worktree.git_for_hooks().run_hook(&settings, "post-checkout", &arguments)?;
        notes.extend(failure.map(|output| WorkspaceNote::HookFailed { output }));
    }
    let has_virtualenv = !environment::virtualenvs_among(&worktree.user.folder, &worktree.copy).is_empty();
    Ok(Made { notes, lacks, copied, has_private_files, may_differ: has_hook || has_virtualenv })
}

fn check_out(worktree: &Worktree, path: &Path, commit: &str, settings: &Settings) -> Result<()> {
    let own = git_folder::create(worktree, path, commit, settings)?;
    // On all cores, unless the user has chosen a number.
    let workers = settings.values.get("checkout.workers").map_or("0", String::as_str);
    own.bytes(&["-c", &format!("checkout.workers={workers}"), "reset", "--quiet", "--hard"])?;
    sparse::reveal(&worktree.user.at(path), &own, commit, &[])
}

/// With no network.
fn check_out_submodule(worktree: &Worktree, path: &Path, commit: &str) -> Result<()> {
    let user = worktree.user.at(path);
    ensure!(user.is_checkout(), "it is no longer checked out in {}", worktree.user.folder.display());
    check_out(worktree, path, commit, &user.settings()?)
}
