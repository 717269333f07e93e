//! Works out an agent's changes from its worktree as it is. It moves no ref and touches no file.

use super::base::base_of;
use super::git::Git;
use super::place::{Place, TOP};
use super::snapshot::{self, Status};
use super::trees::{self, Delta, Entry};
use super::{disk, generated, strays, submodules};
use crate::model::{ByRepository, Changes, Pair, Unfinished, Workspace};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Survey {
    pub changes: Changes,
    /// Where HEAD is behind the commit in `changes.heads`, and is ours to move.
    pub movable: ByRepository<String>,
    /// All that git ignores, in the worktree.
    pub ignored: Vec<PathBuf>,
    pub unmerged: Vec<PathBuf>,
}

/// `subject` is for the commits of what is uncommitted.
pub fn survey(place: &Place, workspace: &Workspace, subject: &str) -> Result<Survey> {
    let folder = &place.agent.folder;
    ensure!(place.agent.is_checkout(), "{} has lost its .git file, so its changes are unknown", folder.display());
    let mut surveyor = Surveyor { place, workspace, subject, found: Survey::default() };
    surveyor.visit(Path::new(TOP))?;
    let mut survey = surveyor.found;
    // Files that have taken a submodule's place stay stranded after the other changes have been applied.
    for path in workspace.starts.keys().filter(|path| !survey.changes.heads.contains_key(*path)) {
        let is_known = survey.changes.stranded.iter().any(|known| path.starts_with(known));
        if !is_known && disk::has_entries(&folder.join(path)) {
            survey.changes.stranded.push(path.clone());
        }
    }
    let marked = workspace.conflicts.iter().filter(|file| strays::shows_conflict(&folder.join(file)));
    let mut conflicts: Vec<_> = survey.unmerged.iter().chain(marked).cloned().collect();
    conflicts.sort();
    conflicts.dedup();
    if survey.changes.unfinished.is_none() && !conflicts.is_empty() {
        survey.changes.unfinished = Some(Unfinished::Conflicts(conflicts));
    }
    survey.changes.files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(survey)
}

/// For a branch whose worktree is gone.
pub fn of_branch(place: &Place, workspace: &Workspace, head: &str) -> Result<Changes> {
    let (git, top) = (&place.user, Path::new(TOP));
    let start = workspace.starts.get(top).unwrap_or(&place.plan.head);
    let base = base_of(git, git, start, head)?;
    // Changes in submodules are in refs of their own, and not on the branch.
    let mut changes = workspace.waiting().cloned().unwrap_or_default();
    changes.pairs.remove(top);
    changes.files.retain(|file| changes.pairs.keys().any(|submodule| file.path.starts_with(submodule)));
    if changes.heads.is_empty() {
        changes.heads = workspace.starts.clone();
    }
    changes.heads.insert(top.into(), head.into());
    let deltas = trees::deltas(git, &base, head)?;
    let undone: Vec<_> = deltas.iter().filter(|delta| delta.is_submodule()).map(|delta| delta.path.clone()).collect();
    add_pair(&mut changes, git, top, Pair { base, tip: head.into() }, &deltas, &undone)?;
    Ok(changes)
}

struct Surveyor<'a> {
    place: &'a Place,
    workspace: &'a Workspace,
    subject: &'a str,
    found: Survey,
}

impl Surveyor<'_> {
    /// Returns the commit that holds the files of the repository at `path`.
    fn visit(&mut self, path: &Path) -> Result<String> {
        let (user, git) = (self.place.user.at(path), self.place.agent.at(path));
        ensure!(user.is_checkout() && git.is_checkout(), "{} is not checked out", path.display());
        let start = self.workspace.starts.get(path).context("No start is stored for the worktree")?;
        let mut status = snapshot::status(&git)?;
        let generated = generated::leave_out(self.place, self.workspace, path, &mut status);
        let label = |inner: &PathBuf| disk::label(path, inner);
        self.found.ignored.extend(status.ignored.iter().map(|inner| path.join(inner)));
        self.found.unmerged.extend(status.unmerged.iter().chain(&strays::added_with_markers(&git)?).map(label));
        if let Some(operation) = strays::open_operation(&git)? {
            self.found.changes.unfinished = Some(Unfinished::Operation(operation.into()));
        }

        let mut head = status.head.clone().unwrap_or_else(|| start.clone());
        if let Some(tree) = status.tree(&git)? {
            head = trees::commit_as_user(&git, &tree, &[&head], self.subject)?;
        }
        let is_ours = path != Path::new(TOP) || status.branch == self.workspace.branch;
        if !is_ours && !status.is_dirty {
            head = self.work_on_branch(&git, &user, start, head)?;
        }
        let base = base_of(&git, &user, start, &head)?;
        // As files, a move to an older or another line of history would land as nothing, or as a mix of both.
        ensure!(path == Path::new(TOP) || trees::is_ancestor(&git, start, &base)?, "{} was moved back", path.display());
        let mut deltas = trees::deltas(&git, &base, &head)?;

        let (checkout, worktree) = (&self.place.user.folder, &self.place.agent.folder);
        let mut borrowed = strays::borrowed(&user, &git, checkout, worktree, &deltas)?;
        borrowed.extend(strays::only_untracked(&git, &status.ignored, &deltas));
        let inner = self.visit_submodules(&git, path, &base, &status, &deltas)?;
        self.found.changes.left_out.extend(borrowed.iter().chain(&generated).map(label));
        self.found.changes.stranded.extend(inner.stranded.iter().map(label));

        // The branch gets nothing that is borrowed, and points at the submodules' commits.
        let restored = under(&deltas, &[&borrowed[..], &inner.unchanged].concat());
        let moved = inner.moved.iter().map(|(path, entry)| (path.as_path(), Some(entry)));
        let entries: Vec<_> = restored.into_iter().chain(moved).collect();
        let is_amended = !entries.is_empty();
        if is_amended {
            head = self.amend(&git, &status, &head, &entries)?;
            deltas = trees::deltas(&git, &base, &head)?;
        }
        if let Some(old) = status.head.filter(|old| *old != head && (status.is_dirty || is_amended))
            && (is_ours || status.branch == "(detached)")
            && trees::is_ancestor(&git, &old, &head)?
        {
            self.found.movable.insert(path.into(), old);
        }
        if path != Path::new(TOP) && submodules::has_side_work(&git, &[start, &head])? {
            self.found.changes.stranded.push(path.into());
        }
        self.found.changes.heads.insert(path.into(), head.clone());

        // A submodule lands as files, so no commit of one is part of the pair.
        let mut undone = inner.stranded;
        undone.extend(inner.moved.into_iter().map(|(path, _)| path));
        add_pair(&mut self.found.changes, &git, path, Pair { base, tip: head.clone() }, &deltas, &undone)?;
        Ok(head)
    }

    /// An agent that has left its branch, and has changed nothing where it stands, has its work on the branch.
    fn work_on_branch(&self, git: &Git, user: &Git, start: &str, head: String) -> Result<String> {
        if base_of(git, user, start, &head)? != head {
            return Ok(head);
        }
        Ok(self.place.branch_tip(self.workspace)?.unwrap_or(head))
    }

    /// Replaces our own commit of what was uncommitted, so that nothing borrowed stays in the history.
    fn amend(&self, git: &Git, status: &Status, head: &str, entries: &[(&Path, Option<&Entry>)]) -> Result<String> {
        let parent = status.head.as_deref().filter(|_| status.is_dirty).unwrap_or(head);
        let tree = trees::edit(git, head, entries)?;
        if tree == git.text(&["rev-parse", &trees::tree_of(parent)])? {
            return Ok(parent.into());
        }
        trees::commit_as_user(git, &tree, &[parent], self.subject)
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
            match self.workspace.starts.get(&whole_path) {
                None if delta.is_none() && submodules::is_pristine(&git.at(&submodule), &recorded) => {}
                None => inner.stranded.push(submodule),
                // Whatever state it is in, it stays in the worktree if it cannot be read.
                Some(start) => match self.visit(&whole_path) {
                    Ok(_) if is_replaced => inner.stranded.push(submodule),
                    Ok(head) if head == *start => inner.unchanged.push(submodule),
                    Ok(head) => inner.moved.push((submodule, Entry::submodule(&head))),
                    Err(_) => inner.stranded.push(submodule),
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
    let roots: std::collections::HashSet<_> = roots.iter().map(PathBuf::as_path).collect();
    let is_below = |delta: &&Delta| delta.path.ancestors().any(|ancestor| roots.contains(ancestor));
    deltas.iter().filter(is_below).map(|delta| (delta.path.as_path(), delta.old.as_ref())).collect()
}

/// Adds the pair, less what it changes at or below `undone`, unless nothing is left.
fn add_pair(
    changes: &mut Changes,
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
    changes.files.extend(trees::changed_files(git, path, &pair)?);
    changes.pairs.insert(path.into(), pair);
    Ok(())
}
