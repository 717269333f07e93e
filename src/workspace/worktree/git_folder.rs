//! A worktree's own git folder. It borrows the objects of the user and of the store, follows their settings, and starts with copies of their
//! refs and hooks. So no git command in the worktree can reach the user's stash, branches, hooks or settings.
//!
//! It lies inside the user's git folder. Settings that depend on a repository's place then apply, keys stay where they
//! are, and the paths between the two survive a move.

use super::{GIT_FOLDERS, Worktree, large_files};
use crate::model::CommitId;
use crate::os::files;
use crate::workspace::disk;
use crate::workspace::git::merge::{config_for, quoted};
use crate::workspace::git::store::Store;
use crate::workspace::git::{Git, Settings, TOP, checkout};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The path of the worktree.
const PLACE: &str = "offshoot-worktree";
/// The path of its owner's folder in the store.
const OWNER: &str = "offshoot-owner";
/// The user's refs when they were last copied, in the form of `packed-refs`.
const COPIED_REFS: &str = "offshoot-refs";
/// Where git-crypt has its keys.
pub const KEYS: &str = "git-crypt";
const BORROWED: &str = "objects/info/alternates";
/// Keeps Offshoot from deleting a linked worktree of format 2 that the user has locked.
pub const LOCKED: &str = "locked";

/// `git push` reads this setting before it does anything, whatever its remote and options, and shows a value that it
/// does not know. A hook or another address for pushes could be passed by.
const NO_PUSHES: &str = "[push]\n\trecurseSubmodules = \"Nothing can be pushed from this worktree, since it has \
    files that the user has not committed. The user can land the changes on a branch, and push that\"\n";

type Refs = BTreeMap<String, String>;

/// For the worktree's repository at `path`, with HEAD on `commit` and no files yet.
pub fn create(worktree: &Worktree, path: &Path, commit: &str, settings: &Settings) -> Result<Git> {
    let user = worktree.user.at(path);
    let folder = user.common_folder().join(GIT_FOLDERS).join(&worktree.id);
    disk::remove_folder(&folder)?;
    fs::create_dir_all(worktree.path.join(path))?;
    let own = Git::new(&worktree.path.join(path), folder, &user.job);
    let branch = (path == Path::new(TOP)).then_some(worktree.branch.as_str());
    furnish(&user, &own, settings, branch, commit)?;
    name_owner(worktree, &own)?;
    Ok(own)
}

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
    let file = folder.join(name);
    let attempt = fs::create_dir_all(file.parent().unwrap_or(folder)).and_then(|()| fs::write(&file, bytes));
    attempt.with_context(|| format!("Cannot write {}", file.display()))
}

fn furnish(user: &Git, own: &Git, settings: &Settings, branch: Option<&str>, commit: &str) -> Result<()> {
    let (common, folder) = (user.common_folder(), &own.git_folder);
    write(folder, BORROWED, large_files::borrowed_objects(user))?;
    fs::create_dir_all(folder.join("refs/heads"))?;
    for name in ["hooks", "info/exclude", "info/attributes", "shallow"] {
        copy_all(&common.join(name), &folder.join(name))?;
    }
    for name in ["info/sparse-checkout", KEYS] {
        copy_all(&user.git_folder.join(name), &folder.join(name))?;
    }

    // From git-crypt 0.8 on, a linked worktree uses the keys of the main one.
    if !folder.join(KEYS).exists() {
        copy_all(&common.join(KEYS), &folder.join(KEYS))?;
    }

    let mut config = config_for(commit, "../../config");
    let behind_link = user.settings_behind_link()?;
    if !behind_link.is_empty() {
        config.extend(behind_link.iter().map(|file| format!("\tpath = {}\n", quoted(&file.to_string_lossy()))));
        // The repository's own settings still have the last word.
        config += "\tpath = ../../config\n";
    }
    if let Ok(inner) = dunce::canonicalize(user.git_folder.join("config.worktree")) {
        config +=
            &format!("\tpath = {}\n", quoted(&Path::new("../..").join(inner.strip_prefix(&common)?).to_string_lossy()));
    }
    // With a sparse index, git fails where a file has taken the place of a folder.
    config += "[index]\n\tsparse = false\n";
    config += &format!(
        "[core]\n\tbare = false\n\tfsmonitor = false\n\tworktree = {}\n",
        quoted(&own.folder.to_string_lossy())
    );
    // A hook that is installed in the worktree must not go where the user's are. A relative path leads into it anyway.
    if settings.values.get("core.hookspath").is_some_and(|path| Path::new(path).has_root() || path.starts_with('~')) {
        // Not into `hooks`, since such hooks often go on to call those.
        let copies = folder.join("configured-hooks");
        copy_all(&settings.hooks, &copies)?;
        config += &format!("\thooksPath = {}\n", quoted(&copies.to_string_lossy()));
    }
    // A store that the user has chosen cannot be borrowed from, so it is shared.
    if let Some(store) = settings.values.get("lfs.storage") {
        config += &format!("[lfs]\n\tstorage = {}\n", quoted(&Path::new("../..").join(store).to_string_lossy()));
    }
    write(folder, "config", config)?;

    let (mut refs, links) = users_refs(user)?;
    Store::of(user).hold_users_objects()?;
    for (name, target) in links {
        write(folder, &name, format!("ref: {target}\n"))?;
    }
    let head = branch.map(|branch| format!("refs/heads/{branch}"));
    if let Some(head) = &head {
        refs.retain(|name, _| !Path::new(head).starts_with(name));
        write(folder, head, format!("{commit}\n"))?;
    }
    write(folder, "packed-refs", packed(&refs))?;
    write(folder, COPIED_REFS, packed(&refs))?;
    write(folder, PLACE, own.folder.as_os_str().as_encoded_bytes())?;
    write(folder, "HEAD", head.map_or(format!("{commit}\n"), |head| format!("ref: {head}\n")))?;
    write(&own.folder, ".git", link_to(own))
}

fn name_owner(worktree: &Worktree, own: &Git) -> Result<()> {
    let owner = worktree.owner_folder.as_os_str().as_encoded_bytes();
    if fs::read(own.git_folder.join(OWNER)).is_ok_and(|known| known == owner) {
        return Ok(());
    }
    write(&own.git_folder, OWNER, owner)
}

fn link_to(own: &Git) -> Vec<u8> {
    [b"gitdir: ", own.git_folder.as_os_str().as_encoded_bytes(), b"\n"].concat()
}

/// Copies a file or a folder, if it is there. Links become what they lead to.
fn copy_all(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from).follow_links(true).into_iter().flatten() {
        if entry.file_type().is_file() && entry.path().extension().is_none_or(|end| end != "sample") {
            let target: PathBuf = to.join(entry.path().strip_prefix(from)?).components().collect();
            fs::create_dir_all(target.parent().unwrap_or(to))?;
            fs::copy(entry.path(), target).with_context(|| format!("Cannot copy {}", entry.path().display()))?;
        }
    }
    Ok(())
}

/// Branches, remote branches and tags: those that name an object, and those that name another ref.
fn users_refs(git: &Git) -> Result<(Refs, Refs)> {
    let format = "--format=%(refname) %(objectname) %(symref)";
    let (mut direct, mut links) = (Refs::new(), Refs::new());
    for line in git.text(&["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"])?.lines() {
        match line.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [name, _, target] => links.insert(name.into(), target.into()),
            [name, id] => direct.insert(name.into(), id.into()),
            _ => None,
        };
    }
    Ok((direct, links))
}

fn packed(refs: &Refs) -> String {
    refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect()
}

/// The user's refs as the worktree got them.
pub fn copied_refs(own: &Git) -> Result<Refs> {
    let text = files::absent_is_fine(fs::read_to_string(own.git_folder.join(COPIED_REFS)))?.unwrap_or_default();
    Ok(text.lines().filter_map(|line| line.split_once(' ')).map(|(id, name)| (name.into(), id.into())).collect())
}

/// What the refs of the repository's worktrees named when they were copied.
pub fn all_copied_refs(user: &Git) -> Result<Vec<CommitId>> {
    let mut all = std::collections::BTreeSet::new();
    let folders = files::absent_is_fine(fs::read_dir(user.common_folder().join(GIT_FOLDERS)))?;
    for folder in folders.into_iter().flatten().flatten().filter(|entry| entry.path().is_dir()) {
        all.extend(copied_refs(&Git::new(&user.folder, folder.path(), &user.job))?.into_values());
    }
    Ok(all.into_iter().map(CommitId::new).collect())
}

/// For a worktree that has private files. It does nothing if the git folder is not there.
pub fn forbid_pushes(own: &Git) -> Result<()> {
    let file = own.git_folder.join("config");
    let Some(config) = files::absent_is_fine(fs::read(&file))? else { return Ok(()) };
    // Git may have put other settings between its two lines.
    if String::from_utf8_lossy(&config).contains(NO_PUSHES.trim_start_matches("[push]")) {
        return Ok(());
    }
    let append = || fs::File::options().append(true).open(&file)?.write_all(NO_PUSHES.as_bytes());
    append().with_context(|| format!("Cannot write {}", file.display()))
}

/// Whether `name` cannot be made, since a ref is named like one of its folders, or lies in a folder of its name.
fn is_blocked(name: &str, refs: &Refs) -> bool {
    let folder = format!("{name}/");
    name.match_indices('/').any(|(end, _)| refs.contains_key(&name[..end]))
        || refs.range(folder.clone()..).next().is_some_and(|(other, _)| other.starts_with(&folder))
}

/// Has every ref that the agent has not moved or checked out follow the user's.
pub fn refresh_refs(worktree: &Worktree) -> Result<()> {
    let own = worktree.git();
    let (mut copied, (users, _)) = (copied_refs(&own)?, users_refs(&worktree.user)?);
    if users == copied {
        return Ok(());
    }
    let (current, _) = users_refs(&own)?;
    let head = checkout::branch_of(&own)?.map(|branch| format!("refs/heads/{branch}"));
    Store::of(&worktree.user).hold_users_objects()?;
    let mut updates = String::new();
    // The store may drop the commits of a ref that is gone, and a ref to nothing breaks many commands.
    copied.retain(|name, id| {
        let goes =
            !users.contains_key(name) && current.get(name).is_none_or(|own| own == id) && Some(name) != head.as_ref();
        updates.extend(goes.then(|| format!("delete {name}\n")));
        !goes
    });
    for (name, id) in users {
        let is_untouched = current.get(&name) == copied.get(&name) && Some(&name) != head.as_ref();
        if copied.get(&name) != Some(&id) && is_untouched && !is_blocked(&name, &current) {
            updates += &format!("update {name} {id}\n");
            copied.insert(name, id);
        }
    }
    own.feed(&["update-ref", "--stdin"], updates.as_bytes())?;
    write(&own.git_folder, COPIED_REFS, packed(&copied))
}

/// Ties the worktree's repositories to their git folders again, after a move of it or of the checkout, or an upgrade.
pub fn connect<'a>(worktree: &Worktree, paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    for path in paths {
        let own = worktree.git_at(path);
        let (link, place) = (own.folder.join(".git"), own.folder.as_os_str().as_encoded_bytes());
        // A submodule without the file may have been replaced by plain files.
        if !own.is_checkout() || link.is_dir() || path != Path::new(TOP) && !link.exists() {
            continue;
        }
        name_owner(worktree, &own)?;
        if fs::read(own.git_folder.join(PLACE)).is_ok_and(|known| known != place) {
            own.call(&["config", "core.worktree"]).args([&own.folder]).bytes()?;
            write(&own.git_folder, PLACE, place)?;
        }
        let borrowed = large_files::borrowed_objects(&worktree.user.at(path));
        if !fs::read(own.git_folder.join(BORROWED)).is_ok_and(|known| known == borrowed) {
            Store::of(&worktree.user.at(path)).objects()?;
            files::create_folder(&own.git_folder.join("objects/info"))?;
            files::write(&own.git_folder.join(BORROWED), &borrowed)?;
        }
        if !fs::read(&link).is_ok_and(|known| known == link_to(&own)) {
            write(&own.folder, ".git", link_to(&own))?;
        }
    }
    Ok(())
}

/// The folders in the store of those who have a worktree of this repository.
pub fn all_owners(user: &Git) -> Result<Vec<PathBuf>> {
    let all = files::absent_is_fine(fs::read_dir(user.common_folder().join(GIT_FOLDERS)))?;
    let owner = |entry: fs::DirEntry| {
        let path_in = |name| Some(disk::path_of(&fs::read(entry.path().join(name)).ok()?));
        // In format 3 a worktree lay in its owner's folder.
        path_in(OWNER).or_else(|| Some(path_in(PLACE)?.parent()?.to_owned()))
    };
    Ok(all.into_iter().flatten().flatten().filter_map(owner).collect())
}

pub fn remove(worktree: &Worktree, path: &Path) -> Result<()> {
    let all = worktree.user.at(path).common_folder().join(GIT_FOLDERS);
    disk::remove_folder(&all.join(&worktree.id))
}

/// Gives a linked worktree, which was on `branch`, a git folder of its own. Its index, and a merge or rebase that is
/// open, carry over.
pub fn adopt_linked(worktree: &Worktree, branch: &str) -> Result<()> {
    let (user, own) = (&worktree.user, worktree.git());
    let all = files::absent_is_fine(fs::read_dir(user.common_folder().join("worktrees")))?;
    // By the end of its path, since the store may have moved.
    let end = Path::new(&worktree.id).join("worktree/.git");
    let is_own = |linked: &PathBuf| {
        fs::read_to_string(linked.join("gitdir")).is_ok_and(|link| Path::new(link.trim_end()).ends_with(&end))
    };
    for linked in all.into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_own) {
        if worktree.exists() {
            let old = Git::new(&worktree.path, linked.clone(), &user.job);
            let commit = old.commit_of("HEAD")?.context("Its worktree is on no commit")?;
            let (was_on, operation) = (checkout::branch_of(&old)?, checkout::open_operation(&old)?);
            disk::remove_folder(&own.git_folder)?;
            copy_all(&linked, &own.git_folder)?;
            for name in ["commondir", "gitdir", "config.worktree"] {
                files::absent_is_fine(fs::remove_file(own.git_folder.join(name)))?;
            }
            for name in ["reftable", "refs", "logs"] {
                disk::remove_folder(&own.git_folder.join(name))?;
            }
            let tip = user.commit_of(&format!("refs/heads/{branch}"))?.unwrap_or(commit.clone());
            furnish(user, &own, &user.settings()?, Some(&worktree.branch), &tip)?;
            if was_on.as_deref() != Some(branch) {
                write(&own.git_folder, "HEAD", format!("{commit}\n"))?;
            }
            if operation == Some("cherry-pick") && checkout::open_operation(&own)?.is_none() {
                write(&own.git_folder, "CHERRY_PICK_HEAD", format!("{commit}\n"))?;
            }
        }
        disk::remove_folder(&linked)?;
    }
    Ok(())
}
