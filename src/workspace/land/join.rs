//! Settles those conflicts of a merge that `change::join` can, file by file.

use crate::change::join::{self, Versions};
use crate::change::lock_files;
use crate::model::{CommitId, Join, JoinKind, Obstacle, Pair};
use crate::workspace::git::merge::{self, Merged};
use crate::workspace::git::trees::{self, Delta, Entry};
use crate::workspace::git::{self, Git};
use crate::workspace::{Workspace, disk};
use anyhow::Result;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// A larger file is data or generated, and stays a conflict.
const LARGEST_FILE: u64 = 2 << 20;

/// What may be joined. That depends on what will run on the result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allowed {
    pub prose: bool,
    pub code: bool,
    /// Such a file is only left as the user has it. `lock_files.rs` has it made anew.
    pub lock_files: bool,
}

impl Allowed {
    pub const PROSE: Allowed = Allowed { prose: true, code: false, lock_files: false };

    /// What the next landing of the agent's changes will join, as far as that can be known. After a landing that has
    /// found a conflict, it has shown that it joins no more than prose.
    pub fn expected(workspace: &Workspace) -> Allowed {
        let held = workspace.record.ledger.hold().map(|hold| &hold.obstacle);
        let is_checked = workspace.agent.spec.checks_merged()
            && !matches!(held, Some(Obstacle::Conflicts(_) | Obstacle::ConflictsOnBranch { .. }));
        Allowed { prose: true, code: is_checked, lock_files: is_checked }
    }

    fn permits(self, kind: JoinKind) -> bool {
        match kind {
            JoinKind::Prose => self.prose,
            JoinKind::Code => self.code,
            JoinKind::LockFile => self.lock_files,
        }
    }
}

/// `merged` is the merge of `pair` into `onto`, in the repository whose path is `repository`. Each file that is joined
/// leaves its conflicts, and gets its joined text in its tree.
pub fn settle(
    git: &Git,
    repository: &Path,
    pair: &Pair,
    onto: &CommitId,
    merged: &mut Merged,
    allowed: Allowed,
) -> Result<Vec<Join>> {
    let mut joins = Vec::new();
    let mut entries = Vec::new();
    for file in contested(git, pair, onto, merged, allowed)? {
        let kind = kind_of(&file.path);
        let mut found = Join { path: disk::label(repository, &file.path), kind, places: Vec::new() };
        let entry = if kind == JoinKind::LockFile {
            // Only a manifest could bring the agent's versions back.
            if !edits_manifest_of(git, pair, &file.path)? {
                continue;
            }
            file.ours.clone()
        } else {
            let Some(joined) = file.read(git, join::join)? else { continue };
            found.places = joined.places.iter().map(|place| (*place.start(), *place.end())).collect();
            file.entry_with(git, &joined.text)?
        };
        joins.push(found);
        entries.push((file.path, entry));
    }
    replace(git, merged, &entries)?;
    Ok(joins)
}

/// For a merge that takes changes back: settles the prose in which later lines were joined to theirs.
pub fn settle_removals(git: &Git, pair: &Pair, onto: &CommitId, merged: &mut Merged) -> Result<()> {
    let mut entries = Vec::new();
    for file in contested(git, pair, onto, merged, Allowed::PROSE)? {
        if let Some(text) = file.read(git, join::take_out)? {
            entries.push((file.path.clone(), file.entry_with(git, &text)?));
        }
    }
    replace(git, merged, &entries)
}

/// A file that both sides have edited in place. One that a side has added, renamed or deleted is never joined.
struct Contested {
    path: PathBuf,
    ours: Entry,
    theirs: Entry,
    marked: Entry,
}

impl Contested {
    fn read<T>(&self, git: &Git, rule: fn(&Path, &Versions) -> Option<T>) -> Result<Option<T>> {
        let Some(marked) = text_of(git, &self.marked)? else { return Ok(None) };
        let Some(ours) = text_of(git, &self.ours)? else { return Ok(None) };
        let Some(theirs) = text_of(git, &self.theirs)? else { return Ok(None) };
        Ok(rule(&self.path, &Versions { ours: &ours, theirs: &theirs, marked: &marked }))
    }

    fn entry_with(&self, git: &Git, text: &str) -> Result<Entry> {
        let id = git.feed(&["hash-object", "-w", "--no-filters", "--stdin"], text.as_bytes())?;
        Ok(Entry { mode: self.marked.mode.clone(), id: git::line(&id) })
    }
}

fn contested(git: &Git, pair: &Pair, onto: &CommitId, merged: &Merged, allowed: Allowed) -> Result<Vec<Contested>> {
    let mut paths = merged.conflicts.clone();
    paths.retain(|path| merged.contested.contains_key(path) && allowed.permits(kind_of(path)));
    let paths = without_attributes(git, paths)?;
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let mut own = edits(git, &pair.base, &pair.tip)?;
    let mut marked = edits(git, onto, &merge::with_bases(git, pair, onto, join::MARKER_SIZE)?)?;
    let file = |path: PathBuf| {
        let marked = marked.remove(&path)?;
        Some(Contested { theirs: own.remove(&path)?.new, ours: marked.old, marked: marked.new, path })
    };
    Ok(paths.into_iter().filter_map(file).collect())
}

fn replace(git: &Git, merged: &mut Merged, entries: &[(PathBuf, Entry)]) -> Result<()> {
    if !entries.is_empty() {
        let settled: Vec<_> = entries.iter().map(|(path, entry)| (path.as_path(), Some(entry))).collect();
        merged.tree = trees::edit(git, &merged.tree, &settled)?;
        let paths: HashSet<_> = entries.iter().map(|(path, _)| path).collect();
        merged.conflicts.retain(|conflict| !paths.contains(conflict));
    }
    Ok(())
}

fn kind_of(path: &Path) -> JoinKind {
    if lock_files::is_lock_file(path) {
        JoinKind::LockFile
    } else if join::is_prose(path) {
        JoinKind::Prose
    } else {
        JoinKind::Code
    }
}

/// A user who says how a file is merged or stored has the last word on it.
fn without_attributes(git: &Git, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        return Ok(paths);
    }
    let output = git.feed(&["check-attr", "-z", "--stdin", "merge", "filter"], &git::path_list(&paths))?;
    let fields: Vec<_> = git::fields(&output).collect();
    let plain = fields.chunks_exact(6).filter(|found| found[2] == b"unspecified" && found[5] == b"unspecified");
    Ok(plain.map(|found| disk::path_of(found[0])).collect())
}

struct Edit {
    old: Entry,
    new: Entry,
}

/// The ordinary files that are in both trees, and differ.
fn edits(git: &Git, from: &str, to: &str) -> Result<HashMap<PathBuf, Edit>> {
    let is_file = |entry: &Entry| entry.mode != trees::LINK && entry.mode != trees::SUBMODULE;
    let edit =
        |delta: Delta| Some((delta.path, Edit { old: delta.old.filter(is_file)?, new: delta.new.filter(is_file)? }));
    Ok(trees::deltas(git, from, to)?.into_iter().filter_map(edit).collect())
}

fn edits_manifest_of(git: &Git, pair: &Pair, lock: &PathBuf) -> Result<bool> {
    Ok(trees::deltas(git, &pair.base, &pair.tip)?.iter().any(|delta| lock_files::locks_of(&delta.path).contains(lock)))
}

fn text_of(git: &Git, entry: &Entry) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    let size = git.call(&["cat-file", "blob", &entry.id]).copy_to(&mut bytes, LARGEST_FILE)?;
    Ok(String::from_utf8(bytes).ok().filter(|_| size < LARGEST_FILE))
}
