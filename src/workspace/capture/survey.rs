//! Works out an agent's changes from its worktree as it is. It moves no ref and touches no file.

use super::base::{Captured, base_of};
use super::{side_work, strays};
use crate::model::{ByRepository, ChangeSet, CommitId, Pair, Unfinished};
use crate::workspace::git::snapshot::{self, Status};
use crate::workspace::git::trees::{self, Delta, Entry};
use crate::workspace::git::{Git, TOP, checkout};
use crate::workspace::worktree::Worktree;
use crate::workspace::{Workspace, disk};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Survey {
    pub set: ChangeSet,
    /// What each of its pairs changes.
    pub deltas: ByRepository<Vec<Delta>>,
    /// The repositories whose work is on a branch that is not checked out.
    pub off_disk: Vec<PathBuf>,
    /// Where HEAD is behind the commit in `set.heads`, and is ours to move.
    pub movable: ByRepository<CommitId>,
    /// All that git ignores, in the worktree.
    pub ignored: Vec<PathBuf>,
    pub unmerged: Vec<PathBuf>,
}

/// For the commits of what the agent has left uncommitted.
pub fn subject(workspace: &Workspace) -> String {
    format!("Work of agent {}", workspace.agent.name)
}

pub fn lost_git_folder(worktree: &Worktree) -> String {
    let (path, folder) = (worktree.path.display(), worktree.git().git_folder);
    format!(
        "The changes in {path} are unknown, since its git folder {} is gone. Copy out what you need. If the \
         repository has moved, run `offshoot reconnect` in its new place",
        folder.display()
    )
}

pub fn survey(workspace: &Workspace) -> Result<Survey> {
    let (folder, record) = (&workspace.worktree.path, &workspace.record);
    ensure!(workspace.worktree.git().is_checkout(), lost_git_folder(&workspace.worktree));
    let mut surveyor = Surveyor { workspace, subject: subject(workspace), found: Survey::default() };
    let status = snapshot::status(&workspace.worktree.git())?;
    if let Some(set) = surveyor.unchanged(&status)? {
        return Ok(Survey { set, ignored: status.ignored, ..Survey::default() });
    }
    surveyor.visit(Path::new(TOP), status)?;
    let mut survey = surveyor.found;
    // Files that have taken a submodule's place stay stranded after the other changes have been applied.
    for path in record.starts.keys().filter(|path| !survey.set.heads.contains_key(*path)) {
        let is_known = survey.set.stranded.iter().any(|known| path.starts_with(known));
        if !is_known && disk::has_entries(&folder.join(path)) {
            survey.set.stranded.push(path.clone());
        }
    }
    let mut edited: HashSet<_> = record.conflicts.iter().cloned().collect();
    if let Some(resolving) = &record.resolving {
        edited.clear();
        for (path, head) in survey.set.heads.iter().filter(|(path, _)| resolving.contains_key(*path)) {
            let deltas = trees::deltas(&workspace.worktree.git_at(path), &resolving[path], head)?;
            let rewritten = deltas.iter().filter(|delta| delta.changes_content());
            edited.extend(rewritten.map(|delta| disk::label(path, &delta.path)));
        }
    }
    let is_unsettled = |file: &&PathBuf| !edited.contains(*file) || strays::shows_conflict(&folder.join(file));
    let mut conflicts: Vec<_> =
        survey.unmerged.iter().chain(record.conflicts.iter().filter(is_unsettled)).cloned().collect();
    conflicts.sort();
    conflicts.dedup();
    if survey.set.unfinished.is_none() && !conflicts.is_empty() {
        survey.set.unfinished = Some(Unfinished::Conflicts(conflicts));
    }
    survey.set.files.sort_by(|one, other| one.path.cmp(&other.path));
    (survey.set.starts, survey.set.run) = (record.starts.clone(), workspace.agent.runs.len().saturating_sub(1));
    Ok(survey)
}

/// What the agent itself has changed up to `head`, which has been pinned.
pub fn own_work(workspace: &Workspace, head: &CommitId) -> Result<Pair> {
    let (git, top, record) = (workspace.user(), Path::new(TOP), &workspace.record);
    let start = record.starts.get(top).unwrap_or(&workspace.plan.head);
    // The user may be on the branch, and all its commits would then seem to be theirs.
    let mut captured = Captured::of(workspace, top);
    if git.commit_of("HEAD")?.as_ref() == Some(head) {
        captured.last = Some(Pair { base: start.clone(), tip: head.clone() });
    }
    Ok(Pair { base: base_of(git, git, start, head, &captured)?, tip: head.clone() })
}

/// For a branch whose worktree is gone.
pub fn of_branch(workspace: &Workspace, head: &CommitId) -> Result<ChangeSet> {
    let (git, top, record) = (workspace.user(), Path::new(TOP), &workspace.record);
    let base = own_work(workspace, head)?.base;
    // Changes in submodules are in refs of their own, and not on the branch.
    let mut set = record.ledger.waiting().cloned().unwrap_or_default();
    set.pairs.remove(top);
    set.trees.remove(top);
    set.files.retain(|file| set.pairs.keys().any(|submodule| file.path.starts_with(submodule)));
    if set.heads.is_empty() {
        set.heads = record.starts.clone();
    }
    set.heads.insert(top.into(), head.clone());
    set.starts = record.starts.clone();
    let deltas = trees::deltas(git, &base, head)?;
    let undone: Vec<_> = deltas.iter().filter(|delta| delta.is_submodule()).map(|delta| delta.path.clone()).collect();
    add_pair(&mut set, git, top, Pair { base, tip: head.clone() }, &deltas, &undone)?;
    Ok(set)
}

struct Surveyor<'a> {
    workspace: &'a Workspace,
    subject: String,
    found: Survey,
}

impl Surveyor<'_> {
    /// The waiting change set, if a quick look shows that the worktree is just that.
    fn unchanged(&self, status: &Status) -> Result<Option<ChangeSet>> {
        let (record, git, top) = (&self.workspace.record, self.workspace.worktree.git(), Path::new(TOP));
        let Some((set, head)) = record.ledger.waiting().zip(status.head.as_ref()) else { return Ok(None) };
        let is_unchanged = !record.is_uncaptured
            && !status.is_dirty
            && status.unseen.is_empty()
            && (set.heads.len(), set.heads.get(top), &set.starts) == (1, Some(head), &record.starts)
            && (set.unfinished.is_none() && set.stranded.is_empty() && !git.folder.join(".gitmodules").exists())
            && checkout::open_operation(&git)?.is_none()
            && side_work::find(&git, &[&record.starts[top], head])? == set.side_work;
        Ok(is_unchanged.then(|| set.clone()))
    }

    fn visit_submodule(&mut self, path: &Path) -> Result<CommitId> {
        let (user, git) = (self.workspace.user().at(path), self.workspace.worktree.git_at(path));
        let is_there = user.is_checkout() && git.is_checkout() && git.folder.join(".git").exists();
        ensure!(is_there, "{} is not checked out", path.display());
        self.visit(path, snapshot::status(&git)?)
    }

    /// Returns the commit that holds the files of the repository at `path`.
    fn visit(&mut self, path: &Path, status: Status) -> Result<CommitId> {
        let workspace = self.workspace;
        let (user, git) = (workspace.user().at(path), workspace.worktree.git_at(path));
        let start = workspace.record.starts.get(path).context("No start is stored for the worktree")?;
        let label = |inner: &PathBuf| disk::label(path, inner);
        self.found.ignored.extend(status.ignored.iter().map(|inner| path.join(inner)));
        self.found.unmerged.extend(status.unmerged.iter().chain(&strays::added_with_markers(&git)?).map(label));
        if let Some(operation) = checkout::open_operation(&git)? {
            self.found.set.unfinished = Some(Unfinished::Operation(operation.into()));
        }

        let mut head = status.head.clone().unwrap_or_else(|| start.clone());
        if let Some(tree) = status.tree(&git)? {
            head = trees::commit_as_user(&git, &tree, &[&head], &self.subject)?;
        }
        let is_ours = path != Path::new(TOP) || status.branch.as_ref() == Some(&workspace.worktree.branch);
        if !is_ours && !status.is_dirty {
            head = self.work_on_branch(&git, &user, start, head)?;
            self.found.off_disk.extend((status.head.as_ref() != Some(&head)).then(|| path.into()));
        }
        let base = base_of(&git, &user, start, &head, &Captured::of(workspace, path))?;
        // As files, a move to an older or another line of history would land as nothing, or as a mix of both.
        ensure!(path == Path::new(TOP) || trees::is_ancestor(&git, start, &base)?, "{} was moved back", path.display());
        let mut deltas = trees::deltas(&git, &base, &head)?;

        let mut borrowed = strays::borrowed(workspace, path, &deltas)?;
        borrowed.extend(strays::only_untracked(&git, &status.ignored, &deltas));
        let inner = self.visit_submodules(&git, path, &base, &status, &deltas)?;
        self.found.set.left_out.extend(borrowed.iter().map(label));
        let twins = strays::changed_twins(&git, &base, &deltas)?;
        let stranded: BTreeSet<_> = inner.stranded.iter().chain(&twins.edited).collect();
        self.found.set.stranded.extend(stranded.into_iter().map(label));

        // The branch gets nothing that is borrowed, and points at the submodules' commits.
        let restored = under(&deltas, &[&borrowed[..], &inner.unchanged, &twins.all].concat());
        let moved = inner.moved.iter().map(|(path, entry)| (path.as_path(), Some(entry)));
        let entries: Vec<_> = restored.into_iter().chain(moved).collect();
        let is_amended = !entries.is_empty();
        if is_amended {
            head = self.amend(&git, &status, &head, &entries)?;
            deltas = trees::deltas(&git, &base, &head)?;
        }
        if let Some(old) = status.head.filter(|old| *old != head && (status.is_dirty || is_amended))
            && trees::is_ancestor(&git, &old, &head)?
        {
            self.found.movable.insert(path.into(), old);
        }
        let side_work = side_work::find(&git, &[start, &head])?;
        if path == Path::new(TOP) {
            self.found.set.side_work = side_work;
        } else if !side_work.is_empty() {
            self.found.set.stranded.push(path.into());
        }
        self.found.set.heads.insert(path.into(), head.clone());

        // A submodule lands as files, so no commit of one is part of the pair.
        let mut undone = inner.stranded;
        undone.extend(inner.moved.into_iter().map(|(path, _)| path));
        add_pair(&mut self.found.set, &git, path, Pair { base, tip: head.clone() }, &deltas, &undone)?;
        if self.found.set.pairs.contains_key(path) {
            self.found.deltas.insert(path.into(), deltas);
        }
        Ok(head)
    }

    /// An agent that has left its branch, and has changed nothing where it stands, has its work on the branch.
    fn work_on_branch(&self, git: &Git, user: &Git, start: &CommitId, head: CommitId) -> Result<CommitId> {
        if base_of(git, user, start, &head, &Captured::of(self.workspace, Path::new(TOP)))? != head {
            return Ok(head);
        }
        Ok(git.commit_of(&format!("refs/heads/{}", self.workspace.worktree.branch))?.unwrap_or(head))
    }

    /// Replaces our own commit of what was uncommitted, so that nothing borrowed stays in the history.
    fn amend(
        &self,
        git: &Git,
        status: &Status,
        head: &CommitId,
        entries: &[(&Path, Option<&Entry>)],
    ) -> Result<CommitId> {
        let parent = status.head.as_ref().filter(|_| status.is_dirty).unwrap_or(head);
        let tree = trees::edit(git, head, entries)?;
        if tree == trees::tree_id(git, parent)? {
            return Ok(parent.clone());
        }
        trees::commit_as_user(git, &tree, &[parent], &self.subject)
    }

    fn visit_submodules(
        &mut self,
        git: &Git,
        path: &Path,
        base: &str,
        status: &Status,
        deltas: &[Delta],
    ) -> Result<Inner> {
        let mut inner = Inner { stranded: status.unseen.clone(), ..Inner::default() };
        for (submodule, recorded) in trees::submodules(git, base)? {
            let whole_path = disk::label(path, &submodule);
            let delta = deltas.iter().find(|delta| delta.path == submodule);
            let is_replaced =
                delta.is_some_and(|delta| delta.new.as_ref().is_none_or(|new| new.mode != trees::SUBMODULE));
            match self.workspace.record.starts.get(&whole_path) {
                None if delta.is_none() && side_work::is_pristine(&git.at(&submodule), &recorded) => {}
                None => inner.stranded.push(submodule),
                // Whatever state it is in, it stays in the worktree if it cannot be read.
                Some(start) => match self.visit_submodule(&whole_path) {
                    Ok(_) if is_replaced => inner.stranded.push(submodule),
                    Ok(head) if head == *start => inner.unchanged.push(submodule),
                    Ok(head) => inner.moved.push((submodule, Entry::submodule(&head))),
                    Err(_) => {
                        git.job.go_on()?;
                        inner.stranded.push(submodule);
                    }
                },
            }
        }
        let is_added =
            |delta: &&Delta| delta.is_submodule() && delta.old.as_ref().is_none_or(|old| old.mode != trees::SUBMODULE);
        inner.stranded.extend(deltas.iter().filter(is_added).map(|delta| delta.path.clone()));
        Ok(inner)
    }
}

/// The repositories directly inside one.
#[derive(Default)]
struct Inner {
    unchanged: Vec<PathBuf>,
    moved: Vec<(PathBuf, Entry)>,
    stranded: Vec<PathBuf>,
}

/// The entries that take back the deltas at or below `roots`.
fn under<'a>(deltas: &'a [Delta], roots: &[PathBuf]) -> Vec<(&'a Path, Option<&'a Entry>)> {
    let roots: HashSet<_> = roots.iter().map(PathBuf::as_path).collect();
    let is_below = |delta: &&Delta| delta.path.ancestors().any(|ancestor| roots.contains(ancestor));
    deltas.iter().filter(is_below).map(Delta::backwards).collect()
}

/// Adds the pair, less what it changes at or below `undone`, unless nothing is left.
fn add_pair(
    set: &mut ChangeSet,
    git: &Git,
    path: &Path,
    mut pair: Pair,
    deltas: &[Delta],
    undone: &[PathBuf],
) -> Result<()> {
    let entries = under(deltas, undone);
    if entries.len() == deltas.len() {
        return Ok(());
    }
    if !entries.is_empty() {
        pair.tip = trees::commit(git, &trees::edit(git, &pair.tip, &entries)?, &[&pair.tip], "Without submodules")?;
    }
    set.files.extend(trees::changed_files(git, path, &pair)?);
    set.trees.insert(path.into(), trees::tree_id(git, &pair.tip)?);
    set.pairs.insert(path.into(), pair);
    Ok(())
}
