//! Gives an agent its worktree for a run.

use super::capture::{self, absorb};
use super::copies::Copies;
use super::git::checkout::Snapshot;
use super::git::{TOP, trees};
use super::worktree::{git_folder, make, sparse, teardown};
use super::{Workspace, disk, journal, remove};
use crate::model::{Agent, AgentAddress, ChangesState, Commits, Pair, Stage, WorkspaceNote, WorktreeFrom};
use crate::os::{files, wall_clock};
use crate::store;
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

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
        capture::check::take_back(workspace)?;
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
    (workspace.record.stage, workspace.record.is_uncaptured) = (Stage::Ready(wall_clock()), true);
    workspace.save()
}

fn make_anew(workspace: &mut Workspace) -> Result<Vec<WorkspaceNote>> {
    // A branch may hold work although its worktree was deleted by hand.
    capture::update(workspace)?;
    let waiting = workspace.record.waiting().cloned();
    let (commits, mut notes) = match &waiting {
        Some(set) => {
            workspace.record.starts = set.starts.clone();
            (set.heads.clone(), Vec::new())
        }
        None => start_afresh(workspace)?,
    };
    let record = &mut workspace.record;
    (record.stage, record.before_check, record.is_uncaptured) = (Stage::CheckingOut, None, false);
    record.check_times.clear();
    record.check_wrote.clear();
    workspace.save()?;
    let made = make::make(&workspace.worktree, &commits)?;
    for (path, error) in made.lacks {
        if waiting.as_ref().is_some_and(|set| set.pairs.contains_key(&path)) {
            bail!("It has changes in the submodule {}: {error}", path.display());
        }
        workspace.record.starts.remove(&path);
        notes.push(WorkspaceNote::NotBrought { path, error });
    }
    for (path, pair) in waiting.iter().flat_map(|set| &set.pairs) {
        let user = workspace.user().at(path);
        let deltas = trees::deltas(&user, &pair.base, &pair.tip)?;
        let changed: Vec<_> = deltas.iter().map(|delta| delta.path.clone()).collect();
        sparse::reveal(&user, &workspace.worktree.git_at(path), &pair.tip, &changed)?;
        for delta in deltas {
            let (label, file) = (disk::label(path, &delta.path), workspace.worktree.path.join(path).join(&delta.path));
            delta.new.iter().try_for_each(|entry| Copies::of_work(workspace).restore(&label, entry, &file))?;
        }
    }
    if made.may_differ {
        absorb::into_start(workspace, |_| true)?;
    }
    workspace.record.stage = Stage::SettingUp;
    Ok([notes, made.notes].concat())
}

fn start_afresh(workspace: &mut Workspace) -> Result<(Commits, Vec<WorkspaceNote>)> {
    let (record, plan) = (&workspace.record, &workspace.plan);
    let first = match plan.on_top_of.as_ref().filter(|_| record.applied.is_none()) {
        Some(first) => waiting_changes_of(workspace, first)?,
        None => None,
    };
    let (start, built_on) = match first {
        Some(first) => {
            let set = first.record.current_set().context("It has no changes")?;
            let (mut commits, branch) = (set.heads.clone(), first.record.started_on.clone());
            // However many commits the first has made, the second is told that its changes are the last one.
            if let Some(Pair { base, tip }) = set.pairs.get(Path::new(TOP)) {
                let (tree, subject) =
                    (trees::tree_id(first.user(), tip)?, format!("The changes of {}", first.agent.name));
                commits.insert(TOP.into(), trees::commit(first.user(), &tree, &[base], &subject)?);
            }
            let holds_uncommitted = true;
            (Snapshot { commits, branch, holds_uncommitted, ..Snapshot::default() }, Some(set.trees.clone()))
        }
        None => {
            let head = if record.starts.is_empty() { &plan.head } else { "HEAD" };
            // Changes that have been applied are uncommitted ones now, and it must go on seeing them.
            let follows_an_apply = record.applied.is_some() || plan.on_top_of.is_some();
            let from = if follows_an_apply { WorktreeFrom::Working } else { plan.from };
            (journal::while_whole(workspace.user(), || Snapshot::of(workspace.user(), from, head))?, None)
        }
    };
    for (path, commit) in &start.commits {
        workspace.pin(path, &[commit])?;
    }
    let record = &mut workspace.record;
    (record.starts, record.holds_uncommitted, record.built_on) =
        (start.commits.clone(), start.holds_uncommitted, built_on);
    (record.started_at, record.started_on, record.resolving) = (wall_clock(), start.branch, None);
    record.conflicts.clear();
    Ok((start.commits, start.notes))
}

/// None if they have been applied since, and so are in the user's files.
fn waiting_changes_of(workspace: &Workspace, first: &AgentAddress) -> Result<Option<Workspace>> {
    let name = &first.name;
    let agent = agent_at(&workspace.agent, first)?.with_context(|| format!("{name}, which it starts from, is gone"))?;
    let first = Workspace::load(&agent, &workspace.user().job)?;
    ensure!(!first.record.is_uncaptured, "{name} is at work again, or its changes could not be read");
    match first.record.state() {
        Some(ChangesState::Applied) => Ok(None),
        Some(ChangesState::Waiting) if first.record.waiting().is_some_and(|set| set.unfinished.is_some()) => {
            bail!("The changes of {name} are unfinished. Resolve them first")
        }
        Some(ChangesState::Waiting) => Ok(Some(first)),
        _ => bail!("{name} has no waiting changes to start from"),
    }
}

/// Another agent in the store that `known` is in.
pub fn agent_at(known: &Agent, address: &AgentAddress) -> Result<Option<Agent>> {
    store::read_record(&storage_of(known).join(crate::model::parent_key(&address.parent)).join(&address.id))
}

pub fn storage_of(agent: &Agent) -> &Path {
    agent.folder.ancestors().nth(2).unwrap_or(&agent.folder)
}
