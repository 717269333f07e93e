//! Cuts change sets into pieces, and puts pieces together. It makes commits, and touches no file or ref.

use super::disk;
use super::git::Git;
use super::git::trees::{self, Delta, Entry};
use crate::change::ledger::{Ledger, Paths};
use crate::model::{ByRepository, ChangeSet, CommitId, Pair, Staged};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// `commit` with some entries replaced, or `commit` itself if there are none.
pub fn edited(
    git: &Git,
    commit: &CommitId,
    entries: &[(&Path, Option<&Entry>)],
    parent: &CommitId,
) -> Result<CommitId> {
    if entries.is_empty() {
        return Ok(commit.clone());
    }
    trees::commit(git, &trees::edit(git, commit, entries)?, &[parent], "A part of a change")
}

/// The pairs with only the files that `is_kept` holds for. A pair of which nothing is left is dropped.
pub fn only(user: &Git, pairs: &ByRepository<Pair>, is_kept: impl Fn(&Path) -> bool) -> Result<ByRepository<Pair>> {
    let mut kept = ByRepository::new();
    for (repository, pair) in pairs {
        let git = user.at(repository);
        let deltas = trees::deltas(&git, &pair.base, &pair.tip)?;
        let dropped = deltas.iter().filter(|delta| !is_kept(&disk::label(repository, &delta.path)));
        let undone = Vec::from_iter(dropped.map(Delta::backwards));
        if undone.len() < deltas.len() {
            let tip = edited(&git, &pair.tip, &undone, &pair.base)?;
            kept.insert(repository.clone(), Pair { base: pair.base.clone(), tip });
        }
    }
    Ok(kept)
}

/// Those of the set's `pairs` that make up the `files`. Half of a rename would land as a deletion, so a file's old
/// name goes with it.
pub fn of_files(user: &Git, set: &ChangeSet, pairs: &ByRepository<Pair>, files: &Paths) -> Result<ByRepository<Pair>> {
    if set.files.iter().all(|file| files.contains(&file.path)) {
        return Ok(pairs.clone());
    }
    let names = set.with_old_names(files);
    only(user, pairs, |path| names.contains(path))
}

/// What of the current change set has neither landed nor been left out.
pub fn waiting(user: &Git, ledger: &Ledger) -> Result<ByRepository<Pair>> {
    let Some(set) = ledger.current_set() else { return Ok(ByRepository::new()) };
    of_files(user, set, &set.pairs, &ledger.waiting_paths())
}

/// A change set on top of what has landed of `set`, with the rest of it.
pub fn rest(user: &Git, set: &ChangeSet, landed: &Paths) -> Result<ChangeSet> {
    let done = of_files(user, set, &set.pairs, landed)?;
    let mut pairs = ByRepository::new();
    for (repository, pair) in &set.pairs {
        let base = done.get(repository).map_or(&pair.base, |done| &done.tip).clone();
        let tip = trees::commit(&user.at(repository), &trees::tree_of(&pair.tip), &[&base], "The rest of a change")?;
        pairs.insert(repository.clone(), Pair { base, tip });
    }
    with_pairs(user, set, pairs)
}

/// `set`, with what it does to the `covered` files replaced by what `landing` does.
pub fn revised(user: &Git, set: &ChangeSet, landing: &ByRepository<Pair>, covered: &Paths) -> Result<ChangeSet> {
    let covered = set.with_old_names(covered);
    let mut pairs = only(user, &set.pairs, |path| !covered.contains(path))?;
    for (repository, pair) in landing {
        let git = user.at(repository);
        let others = match pairs.get(repository) {
            Some(others) => trees::deltas(&git, &others.base, &others.tip)?,
            None => Vec::new(),
        };
        let base = edited(&git, &pair.base, &Vec::from_iter(others.iter().map(Delta::backwards)), &pair.base)?;
        let tree = trees::edit(&git, &pair.tip, &Vec::from_iter(others.iter().map(Delta::forwards)))?;
        let tip = trees::commit(&git, &tree, &[&base], "A change as it landed")?;
        pairs.insert(repository.clone(), Pair { base, tip });
    }
    with_pairs(user, &ChangeSet { set_up_writes: ByRepository::new(), ..set.clone() }, pairs)
}

/// Each tip is a child of its base, so that a worktree can be made from it.
fn with_pairs(user: &Git, earlier: &ChangeSet, pairs: ByRepository<Pair>) -> Result<ChangeSet> {
    let mut set =
        ChangeSet { pairs: ByRepository::new(), trees: ByRepository::new(), files: Vec::new(), ..earlier.clone() };
    for (repository, pair) in pairs {
        let git = user.at(&repository);
        set.starts.insert(repository.clone(), pair.base.clone());
        set.heads.insert(repository.clone(), pair.tip.clone());
        let files = trees::changed_files(&git, &repository, &pair)?;
        if !files.is_empty() {
            set.files.extend(files);
            set.trees.insert(repository.clone(), trees::tree_id(&git, &pair.tip)?);
            set.pairs.insert(repository, pair);
        }
    }
    set.files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(set)
}

/// The files that a set-up has written into the start of `set`, and that the agent has left alone. Each has what was
/// there before.
pub fn set_up_output(user: &Git, set: &ChangeSet, repository: &Path) -> Result<BTreeMap<PathBuf, Option<Entry>>> {
    let git = user.at(repository);
    let writes = set.set_up_writes.get(repository).map_or(&[][..], Vec::as_slice);
    let mut output = BTreeMap::new();
    let Some(last) = writes.last().filter(|_| set.heads.contains_key(repository)) else { return Ok(output) };
    for pair in writes {
        for delta in trees::deltas(&git, &pair.base, &pair.tip)? {
            output.entry(delta.path).or_insert(delta.old);
        }
    }
    for files in [set.before(), set.after()] {
        for delta in trees::deltas(&git, &last.tip, &files[repository])? {
            output.remove(&delta.path);
        }
    }
    Ok(output)
}

/// The change on the files that it started from, as they were before any set-up ran. So a set-up never meets its own
/// output, and the change has the same subject here as on a checkout that has not moved.
pub fn own_files(user: &Git, set: &ChangeSet, left_out: &Paths) -> Result<Staged> {
    let kept = set.files.iter().map(|file| &file.path).filter(|path| !left_out.contains(*path)).cloned().collect();
    let mut staged = Staged { base: set.before(), files: set.before() };
    staged.files.extend(of_files(user, set, &set.pairs, &kept)?.into_iter().map(|(path, pair)| (path, pair.tip)));
    for repository in set.set_up_writes.keys().filter(|path| set.heads.contains_key(*path)) {
        let git = user.at(repository);
        let output = set_up_output(user, set, repository)?;
        let entries = Vec::from_iter(output.iter().map(|(path, entry)| (path.as_path(), entry.as_ref())));
        let base = edited(&git, &staged.base[repository], &entries, &staged.base[repository])?;
        let files = edited(&git, &staged.files[repository], &entries, &base)?;
        staged.base.insert(repository.clone(), base);
        staged.files.insert(repository.clone(), files);
    }
    Ok(staged)
}
