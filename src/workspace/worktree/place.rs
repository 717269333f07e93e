//! Where worktrees lie: beside the checkout, in one folder that goes with the last of them.
//!
//! Many tools skip or refuse a path with a hidden part, such as the store's, and a socket's path must be short. On the
//! checkout's disk, copies can share their blocks, and package managers use the same store as for the checkout.

use crate::environment;
use crate::model::WorktreePlan;
use crate::os::{files, platform};
use crate::workspace::disk;
use anyhow::{Context, Result};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const SUFFIX: &str = ".offshoot";
const LONGEST_NAME: usize = 40;
/// Making the shared folder can lose against another's `tidy`, but only for a moment.
const TRIES: usize = 100;

/// The folder for this checkout's worktrees, which need not exist. `None` if no folder above the checkout will do.
pub fn choose(checkout: &Path) -> Option<PathBuf> {
    let name = shared_name(checkout);
    let plain = checkout.ancestors().skip(1).filter(|above| !is_hidden(above));
    let mut nearby: Vec<_> = plain.filter(|above| platform::is_same_disk(above, checkout)).collect();
    // Another repository would take worktrees for its own files, and its workspace would claim their packages.
    nearby.sort_by_key(|above| is_in_repository(above));
    // Above the home, folders are shared with other users.
    let home = std::env::home_dir().filter(|home| !is_hidden(home));
    nearby.retain(|above| home.as_ref().is_none_or(|home| above.starts_with(home) || !checkout.starts_with(home)));
    let parents = nearby.into_iter().chain(home.as_deref());
    parents.map(|parent| parent.join(&name)).find(|folder| !folder.starts_with(checkout) && can_use(folder))
}

/// `dir` is where the user wants worktrees. Behind a launcher, only the store and the project are promised to be there.
pub fn follow_settings(plan: &mut WorktreePlan, dir: Option<PathBuf>, launcher: &[String]) {
    if let Some(dir) = dir {
        let place = dir.join(shared_name(&plan.repository));
        plan.folder = plan.folder.as_deref().map(|name| free_name(&place, name));
        plan.place = Some(place);
    } else if !launcher.is_empty() {
        plan.place = None;
    }
}

/// A free path for one more worktree, where this plan's lies. `None` means that it belongs in the store.
pub fn new_path(plan: &WorktreePlan, name: &str) -> Option<PathBuf> {
    let place = plan.place.as_ref()?;
    Some(place.join(free_name(place, name)))
}

/// A number goes in front, since a name ends in the id of its agent.
pub fn free_name(place: &Path, name: &str) -> String {
    let mut free = name.to_owned();
    let mut number = 1;
    while place.join(&free).symlink_metadata().is_ok() {
        number += 1;
        free = format!("{number}-{name}");
    }
    free
}

/// Makes a worktree's empty folder, and the private one that it lies in.
pub fn create(worktree: &Path) -> Result<()> {
    let parent = worktree.parent().context("A worktree needs a folder above it")?;
    for _ in 0..TRIES {
        files::create_folder(parent)?;
        match fs::create_dir(worktree) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
            other => return other.with_context(|| format!("Cannot create {}", worktree.display())),
        }
    }
    anyhow::bail!("Cannot create {}, since its folder keeps being removed", worktree.display())
}

/// The folder that this worktree shares with others, unless it lies in the store.
fn shared_folder(worktree: &Path) -> Option<&Path> {
    worktree.parent().filter(|place| place.to_string_lossy().ends_with(SUFFIX))
}

/// Has a dependency such as `../shared` lead from the worktree to what it means in the checkout.
pub fn link_neighbours(checkout: &Path, worktree: &Path) -> Result<()> {
    let Some((place, beside)) = shared_folder(worktree).zip(checkout.parent()) else { return Ok(()) };
    for path in environment::outside_dependencies(checkout, Path::new("")) {
        let Some(name) = path.iter().nth(1).filter(|name| *name != "..") else { continue };
        link_unless_taken(&beside.join(name), &place.join(name))?;
    }
    Ok(())
}

fn link_unless_taken(target: &Path, at: &Path) -> Result<()> {
    match disk::link(target, at) {
        // Windows lets few users make links. The receipt names what may be lacking.
        Err(error) if error.kind() == ErrorKind::AlreadyExists || cfg!(windows) => Ok(()),
        other => other.with_context(|| format!("Cannot create {}", at.display())),
    }
}

/// Removes the folder that this worktree lay in, if that is one of ours and holds nothing but links.
pub fn tidy(worktree: &Path) -> Result<()> {
    let Some(place) = shared_folder(worktree) else { return Ok(()) };
    let Some(entries) = files::absent_is_fine(fs::read_dir(place))? else { return Ok(()) };
    let mut links = Vec::new();
    for path in entries.flatten().map(|entry| entry.path()) {
        match fs::read_link(&path) {
            Ok(target) => links.push((path, target)),
            // The Finder leaves this file in every folder that it has shown.
            Err(_) if path.ends_with(".DS_Store") => drop(files::absent_is_fine(fs::remove_file(path))?),
            Err(_) => return Ok(()),
        }
    }
    for (link, _) in &links {
        // On Windows, a link to a folder is removed as a folder.
        files::absent_is_fine(fs::remove_file(link).or_else(|_| fs::remove_dir(link)))?;
    }
    match files::absent_is_fine(fs::remove_dir(place)) {
        // A new worktree has come meanwhile, and may have found the links still there.
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {
            links.iter().try_for_each(|(link, target)| link_unless_taken(target, link))
        }
        other => other.map(drop).with_context(|| format!("Cannot remove {}", place.display())),
    }
}

/// Where a plan's worktrees lie once its checkout has moved. A worktree that is still in its old place stays there.
pub fn after_move(plan: &WorktreePlan, checkout: &Path) -> Option<PathBuf> {
    let old = plan.place.as_ref()?;
    let holds_worktree = |place: &PathBuf| plan.folder.as_ref().is_some_and(|folder| place.join(folder).exists());
    let moved_along = checkout.ancestors().skip(1).filter_map(|above| Some(above.join(old.file_name()?)));
    let found = std::iter::once(old.clone()).chain(moved_along).find(holds_worktree);
    found.or_else(|| choose(checkout))
}

fn shared_name(checkout: &Path) -> String {
    let name = checkout.file_name().unwrap_or("project".as_ref()).to_string_lossy();
    let short: String = name.trim_start_matches('.').chars().take(LONGEST_NAME).collect();
    format!("{short}{SUFFIX}")
}

fn is_hidden(folder: &Path) -> bool {
    folder.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_in_repository(folder: &Path) -> bool {
    folder.ancestors().any(|above| above.join(".git").exists())
}

/// Only trying shows whether a new folder can be made: a mount or a sandbox may forbid what the mode allows.
fn can_use(place: &Path) -> bool {
    match place.symlink_metadata() {
        Ok(found) => found.is_dir() && platform::is_own(&found),
        Err(_) => place.parent().is_some_and(|parent| files::private_folder_in(parent).is_ok()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn root_with(folders: &[&str]) -> (tempfile::TempDir, PathBuf) {
        let root = files::private_temp_folder().unwrap();
        let path = dunce::canonicalize(root.path()).unwrap();
        folders.iter().for_each(|folder| fs::create_dir_all(path.join(folder)).unwrap());
        (root, path)
    }

    #[test]
    fn the_place_is_the_nearest_that_is_not_hidden_and_in_no_repository() {
        let (_root, root) = root_with(&["code/app", "code/outer/.git", "code/outer/libs/inner", ".config/.nvim"]);
        let chosen = |checkout| choose(&root.join(checkout)).unwrap();
        assert_eq!(chosen("code/app"), root.join("code/app.offshoot"));
        assert_eq!(chosen("code/outer/libs/inner"), root.join("code/inner.offshoot"));
        assert_eq!(chosen(".config/.nvim"), root.join("nvim.offshoot"));
        assert_eq!(fs::read_dir(root.join("code")).unwrap().count(), 2, "choosing has left something");
    }

    #[test]
    fn a_file_or_link_of_that_name_is_passed_over() {
        let (_root, root) = root_with(&["a/b/app", "elsewhere"]);
        fs::write(root.join("a/b/app.offshoot"), "").unwrap();
        std::os::unix::fs::symlink(root.join("elsewhere"), root.join("a/app.offshoot")).unwrap();
        assert_eq!(choose(&root.join("a/b/app")), Some(root.join("app.offshoot")));
    }

    #[test]
    fn a_name_that_is_taken_is_not_given_again_and_the_place_goes_with_the_last_worktree() {
        let (_root, root) = root_with(&["app"]);
        let plan = WorktreePlan { place: choose(&root.join("app")), ..WorktreePlan::default() };
        let made = [(); 2].map(|()| new_path(&plan, "a-1b2c3d").inspect(|path| create(path).unwrap()).unwrap());
        assert_eq!(made[1], root.join("app.offshoot/2-a-1b2c3d"));
        fs::write(root.join("app.offshoot/.DS_Store"), "").unwrap();
        for worktree in made {
            assert!(root.join("app.offshoot").exists());
            fs::remove_dir(&worktree).unwrap();
            tidy(&worktree).unwrap();
        }
        assert!(!root.join("app.offshoot").exists());
    }

    #[test]
    fn a_worktree_is_found_after_a_move_of_the_checkout_or_of_both() {
        let (_root, root) = root_with(&["old/app.offshoot/a", "new/app"]);
        let place = Some(root.join("old/app.offshoot"));
        let plan = WorktreePlan { place: place.clone(), folder: Some("a".into()), ..WorktreePlan::default() };
        assert_eq!(after_move(&plan, &root.join("new/app")), place);
        fs::rename(root.join("old"), root.join("both")).unwrap();
        assert_eq!(after_move(&plan, &root.join("both/renamed")), Some(root.join("both/app.offshoot")));
    }
}
