//! Gives an agent its worktree for a run.

use super::capture::{self, absorb};
use super::copies::Copies;
use super::git::checkout::Snapshot;
use super::git::trees;
use super::sight::Sight;
use super::stack::Foundation;
use super::worktree::{git_folder, make, private_files, sparse, teardown};
use super::{Workspace, disk, journal, neighbours, piece, remove};
use crate::change::ledger::Event;
use crate::model::{AgentAddress, ChangeSet, CommitId, Commits, Stage, Target, WorkspaceNote, WorktreeFrom};
use crate::os::{files, wall_clock};
use anyhow::{Result, bail, ensure};

pub struct Opened {
    /// The set-up command is still to be run in it, and then `ready`.
    pub is_new: bool,
    pub notes: Vec<WorkspaceNote>,
}

/// Makes the worktree, unless it is there: with the waiting changes, or else from the agent's start.
pub fn open(workspace: &mut Workspace) -> Result<Opened> {
    let mut notes = Vec::new();
    if workspace.record.stage == Stage::CheckingOut && workspace.worktree.exists() {
        remove::unused(workspace)?;
    }
    if workspace.worktree.exists() {
        ensure!(workspace.worktree.git().is_checkout(), capture::survey::lost_git_folder(&workspace.worktree));
        teardown::make_due(&workspace.worktree)?;
        capture::complete_resolve(workspace)?;
        git_folder::refresh_refs(&workspace.worktree)?;
        workspace.record.is_uncaptured = workspace.record.stage != Stage::SettingUp;
    } else {
        notes = make_anew(workspace)?;
    }
    workspace.save()?;
    files::create_folder(&workspace.agent.working_folder())?;
    Ok(Opened { is_new: workspace.record.stage == Stage::SettingUp, notes })
}

/// Ends the making of a new worktree. Files that a set-up command changed are not the agent's changes.
pub fn ready(workspace: &mut Workspace, was_set_up: bool) -> Result<()> {
    if was_set_up {
        absorb::into_start(workspace, |_| true)?;
    }
    workspace.record.stage = Stage::Ready(wall_clock());
    workspace.record.is_uncaptured = true;
    workspace.save()
}

fn make_anew(workspace: &mut Workspace) -> Result<Vec<WorkspaceNote>> {
    // A branch may hold work although its worktree was deleted by hand.
    capture::update(workspace)?;
    let sight = Sight::of(workspace.user());
    sight.confirm(workspace)?;
    let waiting = waiting_work(workspace)?;
    let (commits, mut notes) = match &waiting {
        Some(set) => {
            workspace.record.starts = set.starts.clone();
            workspace.record.set_up_writes = set.set_up_writes.clone();
            (set.heads.clone(), Vec::new())
        }
        None => start_afresh(workspace, &sight)?,
    };
    workspace.record.stage = Stage::CheckingOut;
    workspace.record.is_uncaptured = false;
    workspace.save()?;
    let made = make::make(&workspace.worktree, &commits, None)?;
    if made.has_private_files {
        // Nothing keeps an agent from committing a copy, or what is in it.
        commits.keys().try_for_each(|path| git_folder::forbid_pushes(&workspace.worktree.git_at(path)))?;
    }
    workspace.record.private_contents.extend(private_files::content_ids(&workspace.worktree, &made.copied)?);
    for (path, error) in made.lacks {
        if waiting.as_ref().is_some_and(|set| set.pairs.contains_key(&path)) {
            bail!("It has changes in the submodule {}: {error}", path.display());
        }
        workspace.record.starts.remove(&path);
        notes.push(WorkspaceNote::NotBrought { path, error });
    }
    waiting.iter().try_for_each(|set| restore_bytes(workspace, set))?;
    if made.may_differ {
        absorb::into_start(workspace, |_| true)?;
    }
    waiting.iter().try_for_each(|set| clear_set_up_output(workspace, set))?;
    workspace.record.stage = Stage::SettingUp;
    Ok([notes, made.notes].concat())
}

/// The changes that wait. If some of their files have landed, the agent goes on from those, and the rest is its work.
fn waiting_work(workspace: &mut Workspace) -> Result<Option<ChangeSet>> {
    let ledger = &workspace.record.ledger;
    let landed = ledger.landed_paths();
    if let Some(set) = ledger.waiting().filter(|_| !landed.is_empty()) {
        let rest = piece::rest(workspace.user(), set, &landed)?;
        workspace.pin_set(&rest)?;
        workspace.record.holds_uncommitted = true;
        workspace.record.ledger.apply(Event::Captured(rest));
    }
    Ok(workspace.record.ledger.waiting().cloned())
}

/// Gives the agent's files the bytes and modes that they had, and shows those that a sparse checkout would hide.
fn restore_bytes(workspace: &Workspace, set: &ChangeSet) -> Result<()> {
    for (path, pair) in &set.pairs {
        let user = workspace.user().at(path);
        let deltas = trees::deltas(&user, &pair.base, &pair.tip)?;
        let changed: Vec<_> = deltas.iter().map(|delta| delta.path.clone()).collect();
        sparse::reveal(&user, &workspace.worktree.git_at(path), &pair.tip, &changed)?;
        for delta in deltas {
            let label = disk::label(path, &delta.path);
            let file = workspace.worktree.path.join(path).join(&delta.path);
            delta.new.iter().try_for_each(|entry| Copies::of_work(workspace).restore(&label, entry, &file))?;
        }
    }
    Ok(())
}

/// The set-up is about to run again, and must not meet what it wrote in the last worktree.
fn clear_set_up_output(workspace: &Workspace, set: &ChangeSet) -> Result<()> {
    let is_set_up_again =
        |path: &&_| workspace.agent.spec.setup.is_some() && workspace.record.starts.contains_key(*path);
    for path in set.set_up_writes.keys().filter(is_set_up_again) {
        let git = workspace.worktree.git_at(path);
        let output = piece::set_up_output(workspace.user(), set, path)?;
        for file in output.keys() {
            disk::remove_anything(&git.folder.join(file))?;
            // Removing a folder fails unless it is empty.
            file.ancestors().skip(1).take_while(|folder| std::fs::remove_dir(git.folder.join(folder)).is_ok()).count();
        }
        trees::check_out(
            &git,
            &git.folder,
            output.iter().filter_map(|(file, old)| Some((file.as_path(), old.as_ref()?))),
        )?;
    }
    Ok(())
}

fn start_afresh(workspace: &mut Workspace, sight: &Sight) -> Result<(Commits, Vec<WorkspaceNote>)> {
    let has_landed = workspace.record.ledger.parts().next().is_some();
    let foundation = match workspace.plan.on_top_of.as_ref().filter(|_| !has_landed) {
        Some(first) => foundation(workspace, first, sight)?,
        None => None,
    };
    let start = match &foundation {
        Some(foundation) => foundation.start.clone(),
        None => own_start(workspace, sight)?,
    };
    for (path, commit) in &start.commits {
        workspace.pin(path, &[commit])?;
    }
    workspace.build_on(foundation.map(|foundation| (foundation.trees, foundation.pairs)))?;
    let record = &mut workspace.record;
    record.starts = start.commits.clone();
    record.holds_uncommitted = start.holds_uncommitted;
    record.started_at = wall_clock();
    record.started_on = start.branch;
    record.resolving = None;
    record.set_up_writes.clear();
    record.conflicts.clear();
    Ok((start.commits, start.notes))
}

/// An agent must go on seeing what it has landed, whether that is in the user's files or only on a branch.
fn own_start(workspace: &Workspace, sight: &Sight) -> Result<Snapshot> {
    let Workspace { record, plan, .. } = workspace;
    let user = workspace.user();
    if let Some(commit) = commit_on_branch_only(workspace, sight)? {
        return Snapshot::of_commit(user, &commit);
    }
    let head = if record.starts.is_empty() { &plan.head } else { "HEAD" };
    let follows_a_landing = record.ledger.parts().next().is_some() || plan.on_top_of.is_some();
    let from = if follows_a_landing { WorktreeFrom::Working } else { plan.from };
    journal::while_whole(user, || Snapshot::of(user, from, head))
}

fn commit_on_branch_only(workspace: &Workspace, sight: &Sight) -> Result<Option<CommitId>> {
    let latest = workspace.record.ledger.parts().next_back().map(|(_, part)| part);
    let Some(part) = latest.filter(|part| matches!(part.target, Target::Branch(_))) else { return Ok(None) };
    let is_in_files = sight.sighting(part)?.is_in_files;
    Ok(part.commit.as_ref().filter(|_| !is_in_files).map(|commit| commit.pair.tip.clone()))
}

/// None if the first's changes are in the user's files by now.
fn foundation(workspace: &Workspace, first: &AgentAddress, sight: &Sight) -> Result<Option<Foundation>> {
    let name = &first.name;
    let Some(first) = neighbours::at(workspace, first)? else {
        ensure!(!workspace.record.starts.is_empty(), "{name}, which it starts from, is gone");
        return Ok(None);
    };
    let first = Workspace::load(&first.agent, &workspace.user().job)?;
    let ledger = &first.record.ledger;
    ensure!(!first.record.is_uncaptured, "{name} is at work again, or its changes could not be read");
    ensure!(ledger.waiting().is_some() || ledger.has_landed(), "{name} has no waiting changes to start from");
    let is_finished = ledger.waiting().is_none_or(|set| set.unfinished.is_none());
    ensure!(is_finished, "The changes of {name} are unfinished. Resolve them first");
    Foundation::unless_landed(&first, sight)
}
