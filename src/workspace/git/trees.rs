//! Reads and makes trees and commits, with no working files and none of the user's index.

use super::{Call, Git};
use crate::model::{ChangedFile, CommitId, Pair, TreeId, new_id};
use crate::os::files;
use crate::workspace::disk;
use crate::workspace::git;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

pub const EXECUTABLE: &str = "100755";
pub const LINK: &str = "120000";
pub const SUBMODULE: &str = "160000";

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub mode: String,
    pub id: String,
}

impl Entry {
    pub fn submodule(commit: &CommitId) -> Entry {
        Entry { mode: SUBMODULE.into(), id: commit.to_string() }
    }
}

/// One path that differs between two trees.
#[derive(Clone, Debug)]
pub struct Delta {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Delta {
    pub fn forwards(&self) -> (&Path, Option<&Entry>) {
        (&self.path, self.new.as_ref())
    }

    pub fn backwards(&self) -> (&Path, Option<&Entry>) {
        (&self.path, self.old.as_ref())
    }

    /// False if only the mode differs.
    pub fn changes_content(&self) -> bool {
        self.old.as_ref().map(|old| &old.id) != self.new.as_ref().map(|new| &new.id)
    }

    pub fn is_submodule(&self) -> bool {
        self.old.iter().chain(&self.new).any(|entry| entry.mode == SUBMODULE)
    }
}

pub fn deltas(git: &Git, from: &str, to: &str) -> Result<Vec<Delta>> {
    if from == to {
        return Ok(Vec::new());
    }
    // Git would load the whole index, which two trees do not need. An index that is not there counts as empty.
    let git = git.with_index(git.folder.join(format!(".no-index-{}", new_id())));
    parse_deltas(&git.call(&DIFF).args([from, to]).bytes()?)
}

/// What each of the commits, one a line, changes from each of its parents.
pub fn deltas_of_commits(git: &Git, commits: &[u8]) -> Result<Vec<Delta>> {
    parse_deltas(&git.call(&DIFF).args(["--stdin", "-m", "--root", "--no-commit-id"]).input(commits)?.bytes()?)
}

const DIFF: [&str; 5] = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];

fn parse_deltas(output: &[u8]) -> Result<Vec<Delta>> {
    let entry = |mode: &str, id: &str| (mode != "000000").then(|| Entry { mode: mode.into(), id: id.into() });
    let (mut fields, mut deltas) = (git::fields(output), Vec::new());
    while let Some((facts, path)) = fields.next().zip(fields.next()) {
        let facts = git::line(facts);
        let words: Vec<_> = facts.trim_start_matches(':').split(' ').collect();
        let &[old_mode, new_mode, old_id, new_id] = words.first_chunk().context("git printed an unknown diff")?;
        deltas.push(Delta { path: disk::path_of(path), old: entry(old_mode, old_id), new: entry(new_mode, new_id) });
    }
    Ok(deltas)
}

pub fn changed_files(git: &Git, repository: &Path, pair: &Pair) -> Result<Vec<ChangedFile>> {
    let output = git.bytes(&["diff-tree", "-r", "-z", "--find-renames", "--numstat", &pair.base, &pair.tip])?;
    let label = |path: &[u8]| disk::label(repository, &disk::path_of(path));
    let (mut fields, mut files) = (git::fields(&output), Vec::new());
    while let Some(field) = fields.next() {
        let mut columns = field.splitn(3, |&byte| byte == b'\t');
        let mut count = || git::line(columns.next()?).parse().ok();
        let lines = count().zip(count());
        // A rename has no path here, and its two in the next fields.
        let (renamed_from, path) = match columns.next() {
            Some([]) => (fields.next(), fields.next()),
            path => (None, path),
        };
        let path = label(path.context("git printed an unknown diff")?);
        files.push(ChangedFile { path, renamed_from: renamed_from.map(label), lines });
    }
    Ok(files)
}

/// Where a tree has submodules, and at which commits.
pub fn submodules(git: &Git, tree: &str) -> Result<Vec<(PathBuf, CommitId)>> {
    let output = git.bytes(&["ls-tree", "-r", "-d", "-z", "--full-tree", tree])?;
    let parse = |field: &[u8]| {
        let mut columns = field.strip_prefix(b"160000 commit ")?.splitn(2, |&byte| byte == b'\t');
        let commit = CommitId::new(git::line(columns.next()?));
        Some((disk::path_of(columns.next()?), commit))
    };
    Ok(git::fields(&output).filter_map(parse).collect())
}

/// Puts entries into the index of `git`, and removes the paths that have none.
pub fn set_entries(git: &Git, entries: &[(&Path, Option<&Entry>)], id_length: usize) -> Result<()> {
    let (mut removals, mut additions) = (Vec::new(), Vec::new());
    for (path, entry) in entries {
        let (input, facts) = match entry {
            Some(Entry { mode, id }) => (&mut additions, format!("{mode} {id}\t")),
            None => (&mut removals, format!("0 {}\t", "0".repeat(id_length))),
        };
        input.extend([facts.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\0"].concat());
    }
    git.feed(&["update-index", "-z", "--index-info"], &[removals, additions].concat()).map(drop)
}

/// The tree of `commit` with some entries replaced.
pub fn edit(git: &Git, commit: &str, entries: &[(&Path, Option<&Entry>)]) -> Result<TreeId> {
    if entries.is_empty() {
        return Ok(tree_of(commit));
    }
    let scratch = files::private_temp_folder()?;
    let git = git.with_index(scratch.path().join("index"));
    git.bytes(&["-c", "index.sparse=false", "read-tree", commit])?;
    set_entries(&git, entries, commit.trim_end_matches(TREE).len())?;
    write_tree(&git)
}

/// The tree that the index of `git` holds.
pub fn write_tree(git: &Git) -> Result<TreeId> {
    git.text(&["write-tree"]).map(TreeId::new)
}

/// Writes entries below `folder` as git would check them out, with filters and line endings.
pub fn check_out<'a>(git: &Git, folder: &Path, entries: impl Iterator<Item = (&'a Path, &'a Entry)>) -> Result<()> {
    let entries: Vec<_> = entries.map(|(path, entry)| (path, Some(entry))).collect();
    if entries.is_empty() {
        return Ok(());
    }
    let scratch = files::private_temp_folder()?;
    let git = git.with_index(scratch.path().join("index"));
    set_entries(&git, &entries, 0)?;
    // Git makes only the folders that end in a slash, which those in a Windows path do not.
    std::fs::create_dir_all(folder)?;
    let prefix = std::ffi::OsString::from_iter(["--prefix=".as_ref(), folder.as_os_str(), "/".as_ref()]);
    git.call(&["-c", "core.sparseCheckout=false", "checkout-index", "--all", "--force"]).args([prefix]).bytes()?;
    for (path, _) in entries {
        ensure!(disk::look(&folder.join(path))?.is_some(), "git refuses to write {}", path.display());
    }
    Ok(())
}

const TREE: &str = "^{tree}";

/// A name for the tree of a commit.
pub fn tree_of(commit: &str) -> TreeId {
    TreeId::new(format!("{}{TREE}", commit.trim_end_matches(TREE)))
}

pub fn tree_id(git: &Git, commit: &str) -> Result<TreeId> {
    git.text(&["rev-parse", "--verify", &tree_of(commit)]).map(TreeId::new)
}

fn commit_call<'a>(git: &'a Git, tree: &TreeId, parents: &[&CommitId], subject: &str) -> Call<'a> {
    let call = git.call(&["-c", "user.useConfigOnly=true", "commit-tree", "--no-gpg-sign", "-m", subject]);
    call.args(parents.iter().flat_map(|parent| ["-p", parent])).args([tree])
}

/// A commit by Offshoot, on no branch.
pub fn commit(git: &Git, tree: &TreeId, parents: &[&CommitId], subject: &str) -> Result<CommitId> {
    let mut call = commit_call(git, tree, parents, subject);
    for role in ["AUTHOR", "COMMITTER"] {
        call =
            call.env(&format!("GIT_{role}_NAME"), "Offshoot").env(&format!("GIT_{role}_EMAIL"), "offshoot@localhost");
    }
    call.text().map(CommitId::new)
}

/// A commit that may enter the user's history: in their name, if git knows it.
pub fn commit_as_user(git: &Git, tree: &TreeId, parents: &[&CommitId], subject: &str) -> Result<CommitId> {
    commit_call(git, tree, parents, subject).text().map(CommitId::new).or_else(|_| commit(git, tree, parents, subject))
}

pub fn common_ancestor(git: &Git, one: &CommitId, other: &str) -> Result<Option<CommitId>> {
    if **one == *other {
        return Ok(Some(one.clone()));
    }
    Ok(git.text_if_any(&["merge-base", one, other])?.map(CommitId::new))
}

pub fn is_ancestor(git: &Git, ancestor: &CommitId, descendant: &str) -> Result<bool> {
    Ok(common_ancestor(git, ancestor, descendant)?.is_some_and(|common| common == *ancestor))
}
