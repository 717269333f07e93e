//! Asks git whether what has landed is still there. It goes by content, so an amend, a rebase, a squash, a revert and a
//! reset all need no case of their own.

use super::check::copies::{Selection, Sources};
use super::git::checkout::Snapshot;
use super::git::trees::{self, Entry};
use super::git::{self, Git, TOP, merge};
use super::{Workspace, disk, journal};
use crate::change::facts::Sighting;
use crate::change::ledger::{Event, Part, Paths};
use crate::change::verdict::CopiesId;
use crate::model::{ByRepository, CommitId, Commits, LandedCommit, Pair, Proof, Trees};
use crate::os::wall_clock;
use anyhow::Result;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// What some files have of a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trace {
    Gone,
    /// Its lines are neither as they were before it nor as it made them.
    Edited,
    /// Some of it is there.
    Found,
}

type Listing = HashMap<PathBuf, Entry>;

/// One look at a checkout, for any number of changes. It reads only what it is asked about.
pub struct Sight {
    user: Git,
    head: OnceLock<Option<CommitId>>,
    files: OnceLock<Commits>,
    trees_of_files: OnceLock<Trees>,
    listings: Mutex<HashMap<CommitId, Arc<Listing>>>,
    glances: Mutex<HashMap<Selection, CopiesId>>,
}

fn once<T>(cell: &OnceLock<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => read().map(|found| cell.get_or_init(|| found)),
    }
}

pub fn top_only(commit: &CommitId) -> Commits {
    [(TOP.into(), commit.clone())].into()
}

/// The user's files now, with those that `pairs` change even where git ignores or overlooks them.
pub fn files_with(user: &Git, pairs: &ByRepository<Pair>) -> Result<Commits> {
    let mut also = ByRepository::new();
    for (path, pair) in pairs.iter().filter(|(path, _)| user.at(path).is_checkout()) {
        let deltas = trees::deltas(&user.at(path), &pair.base, &pair.tip)?;
        also.insert(path.clone(), deltas.into_iter().map(|delta| delta.path).collect());
    }
    Ok(journal::while_whole(user, || Snapshot::of_files(user, &also))?.commits)
}

impl Sight {
    pub fn of(user: &Git) -> Sight {
        Sight {
            user: user.clone(),
            head: OnceLock::new(),
            files: OnceLock::new(),
            trees_of_files: OnceLock::new(),
            listings: Mutex::default(),
            glances: Mutex::default(),
        }
    }

    /// Git in the checkout. Only this can read the commits that the sight gives.
    pub fn user(&self) -> &Git {
        &self.user
    }

    pub fn head(&self) -> Result<Option<&CommitId>> {
        Ok(once(&self.head, || self.user.commit_of("HEAD"))?.as_ref())
    }

    pub fn files(&self) -> Result<&Commits> {
        once(&self.files, || files_with(&self.user, &ByRepository::new()))
    }

    pub fn trees_of_files(&self) -> Result<&Trees> {
        let tree =
            |(path, commit): (&PathBuf, &CommitId)| Ok((path.clone(), trees::tree_id(&self.user.at(path), commit)?));
        once(&self.trees_of_files, || self.files()?.iter().map(tree).collect())
    }

    /// A glance at the copies that a check of the agent's changes would get.
    pub fn copies_for(&self, workspace: &Workspace) -> Result<CopiesId> {
        let Some(set) = workspace.record.ledger.current_set() else { return Ok(CopiesId::default()) };
        let key = Selection::of(&workspace.agent, &set.heads);
        let mut glances = self.glances.lock().unwrap_or_else(PoisonError::into_inner);
        if !glances.contains_key(&key) {
            glances.insert(key.clone(), Sources::find(&self.user, &key)?.glance()?);
        }
        Ok(glances[&key])
    }

    fn listing(&self, git: &Git, commit: &CommitId) -> Result<Arc<Listing>> {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        if !listings.contains_key(commit) {
            let output = git.bytes(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
            listings.insert(commit.clone(), Arc::new(git::fields(&output).filter_map(parse_entry).collect()));
        }
        Ok(listings[commit].clone())
    }

    /// A repository that `files` lacks says nothing. If none says anything, the difference counts as edited.
    pub fn trace(&self, files: &Commits, pairs: &ByRepository<Pair>) -> Result<Trace> {
        let mut clearest = None;
        for (repository, pair) in pairs {
            if let Some(commit) = files.get(repository) {
                clearest = clearest.max(Some(self.trace_in(&self.user.at(repository), commit, pair)?));
            }
        }
        Ok(clearest.unwrap_or(Trace::Edited))
    }

    fn trace_in(&self, git: &Git, commit: &CommitId, pair: &Pair) -> Result<Trace> {
        let deltas = trees::deltas(git, &pair.base, &pair.tip)?;
        let listing = self.listing(git, commit)?;
        if deltas.is_empty() || deltas.iter().any(|delta| listing.get(&delta.path) == delta.new.as_ref()) {
            return Ok(Trace::Found);
        }
        if deltas.iter().all(|delta| listing.get(&delta.path) == delta.old.as_ref()) {
            return Ok(Trace::Gone);
        }
        // It is there if taking it out would change anything.
        let without = merge::without_drivers(git, &pair.backwards(), commit)?;
        let changed = trees::deltas(git, commit, &without.tree)?;
        Ok(match changed.iter().any(|delta| !without.conflicts.contains(&delta.path)) {
            true => Trace::Found,
            false if without.conflicts.is_empty() => Trace::Gone,
            false => Trace::Edited,
        })
    }

    /// Whether merging `pairs` into `files` would change nothing.
    pub fn has_whole(&self, files: &Commits, pairs: &ByRepository<Pair>) -> Result<bool> {
        for (repository, pair) in pairs {
            let git = self.user.at(repository);
            let Some(commit) = files.get(repository).filter(|commit| **commit != pair.base) else { return Ok(false) };
            if self.trace_in(&git, commit, pair)? != Trace::Found {
                return Ok(false);
            }
            let merged = merge::without_drivers(&git, pair, commit)?;
            if !merged.conflicts.is_empty() || !trees::deltas(&git, commit, &merged.tree)?.is_empty() {
                return Ok(false);
            }
        }
        Ok(!pairs.is_empty())
    }

    /// Whether the commit `tip` has the part. Where its lines have been edited, only the history can say.
    pub fn is_in_commit(&self, tip: &CommitId, part: &Part) -> Result<bool> {
        Ok(match self.trace(&top_only(tip), &part.brought)? {
            Trace::Edited => self.has_commit(tip, part)?,
            trace => trace == Trace::Found,
        })
    }

    fn has_commit(&self, tip: &CommitId, part: &Part) -> Result<bool> {
        part.commit.as_ref().map_or(Ok(false), |commit| trees::is_ancestor(&self.user, &commit.pair.tip, tip))
    }

    fn is_in_files(&self, part: &Part, is_in_head: bool) -> Result<bool> {
        let mut trace = self.trace(self.files()?, &part.brought)?;
        if trace == Trace::Gone && part.commit.is_none() {
            trace = self.trace(&files_with(&self.user, &part.brought)?, &part.brought)?;
        }
        Ok(trace == Trace::Found || trace == Trace::Edited && (is_in_head || part.commit.is_none()))
    }

    /// The files of a part that are again just as before it. A `git restore` does that to all but its new files.
    pub fn restored_files(&self, part: &Part) -> Result<Paths> {
        let restored = self.restored_in(self.files()?, part)?;
        if restored.is_empty() {
            return Ok(restored);
        }
        // One that git ignores only seems to be missing.
        self.restored_in(&files_with(&self.user, &part.brought)?, part)
    }

    fn restored_in(&self, files: &Commits, part: &Part) -> Result<Paths> {
        let mut restored = Paths::new();
        for (repository, pair) in &part.brought {
            let Some(commit) = files.get(repository) else { continue };
            let git = self.user.at(repository);
            let listing = self.listing(&git, commit)?;
            let mut deltas = trees::deltas(&git, &pair.base, &pair.tip)?;
            deltas.retain(|delta| listing.get(&delta.path) == delta.old.as_ref());
            restored.extend(deltas.iter().map(|delta| disk::label(repository, &delta.path)));
        }
        Ok(restored)
    }

    pub fn sighting(&self, part: &Part) -> Result<Sighting> {
        let head = self.head()?;
        let is_in_head = head.map_or(Ok(false), |head| self.is_in_commit(head, part))?;
        let mut sighting =
            Sighting { is_in_head, is_in_files: self.is_in_files(part, is_in_head)?, ..Sighting::default() };
        let Some(LandedCommit { branch, .. }) = &part.commit else {
            if let Proof::Passed { files, .. } = &part.proof {
                sighting.is_as_checked = files == self.trees_of_files()?;
            }
            return Ok(sighting);
        };
        let branch_tip = self.user.commit_of(branch)?;
        sighting.is_on_its_branch = match &branch_tip {
            Some(tip) if Some(tip) == head => is_in_head,
            Some(tip) => self.is_in_commit(tip, part)?,
            None => false,
        };
        let holder = branch_tip.as_ref().filter(|_| sighting.is_on_its_branch).or(head.filter(|_| is_in_head));
        if let Some(holder) = holder.filter(|_| matches!(part.proof, Proof::Passed { .. })) {
            sighting.is_as_checked = self.has_commit(holder, part)?;
        }
        Ok(sighting)
    }

    /// Takes the parts that have gone out of the ledger, which it does not save. Returns where each other part is.
    pub fn confirm(&self, workspace: &mut Workspace) -> Result<Vec<Sighting>> {
        let seen: Result<Vec<_>> = workspace.record.ledger.parts().map(|(_, part)| self.sighting(part)).collect();
        let mut seen = seen?;
        for index in (0..seen.len()).rev().filter(|&index| seen[index].is_gone()) {
            withdraw(workspace, index);
        }
        seen.retain(|sighting| !sighting.is_gone());
        Ok(seen)
    }
}

/// Enters that a part is no longer where it landed, so that its files wait again. It does not save.
pub fn withdraw(workspace: &mut Workspace, part: usize) {
    let at = wall_clock();
    let has_worktree = workspace.worktree.exists();
    let record = &mut workspace.record;
    let is_current = record.ledger.is_of_current_set(part);
    record.ledger.apply(Event::Withdrawn { part, at });
    let Some(set) = record.ledger.waiting().filter(|_| is_current) else { return };
    if has_worktree {
        // That worktree no longer counts them as its changes, so its next capture would drop them.
        record.ledger.apply(Event::Discarded { at });
    } else {
        record.starts = set.starts.clone();
    }
}

fn parse_entry(field: &[u8]) -> Option<(PathBuf, Entry)> {
    let (facts, name) = field.split_at(field.iter().position(|&byte| byte == b'\t')?);
    let facts = git::line(facts);
    let [mode, _, id] = facts.split(' ').collect::<Vec<_>>()[..] else { return None };
    Some((disk::path_of(&name[1..]), Entry { mode: mode.into(), id: id.into() }))
}

/// The pair of the repository itself.
pub fn top_pair(pairs: &ByRepository<Pair>) -> Option<&Pair> {
    pairs.get(Path::new(TOP))
}
