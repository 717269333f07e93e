//! How waiting changes stand to those of other agents, and to what the user has done since.

use super::git::{self, Git, TOP, checkout, merge};
use super::land::candidate;
use super::worktree::git_folder;
use super::{Workspace, open};
use crate::model::{
    Agent, AgentAddress, ChangeSet, ChangesState, CommitId, Note, Obstacle, Pair, Preview, Unproven, WorkspaceNote,
};
use crate::os::job::Job;
use crate::store;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const LISTED_AGENTS: usize = 5;
const LISTED_FILES: usize = 20;
/// Among many changes to one file, each is only compared with this many others.
const COMPARED: usize = 8;

/// The changes that an agent's own are built on.
pub enum First {
    /// Also if there are none.
    Landed,
    Waits(AgentAddress),
    /// They have changed again, or were discarded.
    Outdated(String),
}

fn first_workspace(workspace: &Workspace) -> Result<Option<Workspace>> {
    let Some(address) = &workspace.plan.on_top_of else { return Ok(None) };
    open::agent_at(&workspace.agent, address)?.map(|first| Workspace::read(&first, &workspace.user().job)).transpose()
}

/// With `as_commit`, changes that are only in the user's files have not landed.
pub fn first_of(workspace: &Workspace, as_commit: bool) -> Result<First> {
    let Some((address, trees)) = workspace.plan.on_top_of.as_ref().zip(workspace.record.built_on.as_ref()) else {
        return Ok(First::Landed);
    };
    let Some(first) = first_workspace(workspace)? else { return Ok(First::Outdated(address.name.clone())) };
    let record = &first.record;
    let is_it = |set: Option<&ChangeSet>| set.is_some_and(|set| set.trees == *trees);
    Ok(match &record.applied {
        Some(applied) if is_it(applied.set.and_then(|set| record.history.get(set))) => {
            let is_there = match &applied.commit {
                Some(commit) => super::git::trees::is_ancestor(first.user(), &commit.pair.tip, "HEAD")?,
                None => !as_commit,
            };
            if !is_there && !is_in_head(&first)? { First::Waits(address.clone()) } else { First::Landed }
        }
        _ if is_it(record.waiting()) => First::Waits(address.clone()),
        _ => First::Outdated(address.name.clone()),
    })
}

/// Whether changes that were applied without a commit are in the user's HEAD by now.
pub fn is_committed_by_hand(agent: &Agent, job: &Job) -> Result<bool> {
    let workspace = Workspace::read(agent, job)?;
    Ok(workspace.record.applied.as_ref().is_some_and(|applied| applied.commit.is_none()) && is_in_head(&workspace)?)
}

fn is_in_head(workspace: &Workspace) -> Result<bool> {
    let (user, set) = (workspace.user(), workspace.record.current_set());
    let Some((pair, head)) = set.and_then(|set| set.pairs.get(Path::new(TOP))).zip(user.commit_of("HEAD")?) else {
        return Ok(true);
    };
    let merged = merge::without_drivers(user, pair, &head)?;
    Ok(merged.conflicts.is_empty() && super::git::trees::deltas(user, &head, &merged.tree)?.is_empty())
}

/// The changes of the agent that it is built on, if those still wait.
pub fn waiting_first(workspace: &Workspace) -> Result<Option<ChangeSet>> {
    Ok(first_workspace(workspace)?
        .and_then(|first| first.record.waiting().cloned())
        .filter(|_| workspace.record.built_on.is_some()))
}

/// The other agents of its checkout that are cheap to find: those with a worktree, and those of the same parent. A
/// damaged record is reported by whatever acts on that agent.
fn neighbours(workspace: &Workspace) -> impl Iterator<Item = Workspace> {
    let with_worktree = git_folder::all_owners(workspace.user()).unwrap_or_default();
    // Reading every item of a batch for each of them would take quadratic time.
    let parent = workspace.agent.folder.parent().filter(|_| workspace.agent.item.is_none());
    let siblings =
        parent.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut seen = BTreeSet::from([workspace.agent.id.as_str().into()]);
    let is_new = move |folder: &PathBuf| folder.file_name().is_some_and(|id| seen.insert(id.to_owned()));
    let read = |folder: PathBuf| Workspace::read(&store::read_record(&folder).ok()??, &workspace.user().job).ok();
    siblings
        .chain(with_worktree)
        .filter(is_new)
        .filter_map(read)
        .filter(|other| other.plan.repository == workspace.plan.repository)
}

/// The agents whose changes have been applied since this one started.
pub fn applied_since(workspace: &Workspace) -> Vec<String> {
    let is_later = |other: &Workspace| {
        let current = other.record.current.as_ref();
        current.is_some_and(|one| one.state == ChangesState::Applied && one.landed_at >= workspace.record.started_at)
    };
    neighbours(workspace).filter(is_later).take(LISTED_AGENTS).map(|other| other.agent.name).collect()
}

/// An agent whose applied changes are built on this one's.
pub fn applied_follower(workspace: &Workspace) -> Option<String> {
    let follows = |other: &Workspace| {
        other.plan.on_top_of.as_ref().is_some_and(|first| first.id == workspace.agent.id)
            && other.record.applied.is_some()
    };
    neighbours(workspace).find(follows).map(|other| other.agent.name)
}

/// The files that both touch. None do where one is built on the other, or only one of the two is to land.
fn shared_files(one: &Workspace, other: &Workspace) -> Vec<PathBuf> {
    let is_on = |one: &Workspace, other: &Workspace| {
        one.plan.on_top_of.as_ref().is_some_and(|first| first.id == other.agent.id)
    };
    let Some((ours, theirs)) = one.record.waiting().zip(other.record.waiting()) else { return Vec::new() };
    if is_on(one, other) || is_on(other, one) || one.agent.is_rival_of(&other.agent) {
        return Vec::new();
    }
    let ours: BTreeSet<_> = ours.paths().collect();
    theirs.paths().filter(|path| ours.contains(path)).take(LISTED_FILES).cloned().collect()
}

/// Those of the shared files in which their changes conflict.
fn conflicts(one: &Workspace, other: &Workspace, shared: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let Some((ours, theirs)) = one.record.waiting().zip(other.record.waiting()) else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for (path, pair) in ours.pairs.iter().filter(|(path, _)| theirs.pairs.contains_key(*path)) {
        let merged = merge::merge(&one.user().at(path), pair, &theirs.pairs[path].tip)?;
        found.extend(
            merged.conflicts.iter().map(|file| super::disk::label(path, file)).filter(|file| shared.contains(file)),
        );
    }
    Ok(found)
}

pub fn overlaps(workspace: &Workspace) -> Result<Vec<WorkspaceNote>> {
    let overlapping = neighbours(workspace).map(|other| (shared_files(workspace, &other), other));
    let note = |(files, other): (Vec<PathBuf>, Workspace)| {
        let conflicts = !conflicts(workspace, &other, &files)?.is_empty();
        Ok(WorkspaceNote::Overlap { agent: other.agent.name, files, conflicts })
    };
    overlapping.filter(|(files, _)| !files.is_empty()).take(LISTED_AGENTS).map(note).collect()
}

/// Brings what rows say of these agents' waiting changes up to date. It stores nothing.
pub fn refresh(agents: &mut [Agent], job: &Job) -> Result<()> {
    read_anew(agents, true, job)
}

/// The quick part of `refresh`: it finds what the user has merged with git, and compares no changes.
pub fn find_merged(agents: &mut [Agent], job: &Job) -> Result<()> {
    read_anew(agents, false, job)
}

fn read_anew(agents: &mut [Agent], compares: bool, job: &Job) -> Result<()> {
    let mut by_checkout = BTreeMap::<PathBuf, Vec<(&mut Agent, Workspace)>>::new();
    for agent in agents.iter_mut().filter(|agent| agent.spec.worktree.is_some() && !agent.is_active()) {
        // Whatever acts on it reports a record that is damaged.
        let Ok(workspace) = Workspace::read(agent, job) else { continue };
        agent.changes = store::workspace::brief_of(&workspace.record, workspace.worktree.exists());
        if workspace.record.waiting().is_some() && workspace.user().is_checkout() {
            by_checkout.entry(workspace.plan.repository.clone()).or_default().push((agent, workspace));
        }
    }
    for (checkout, waiting) in by_checkout {
        let (agents, workspaces): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
        let user = Git::of_checkout(&checkout, job);
        let branch = checkout::branch_of(&user)?;
        let heads = workspaces.iter().filter_map(|one| one.record.waiting()?.heads.get(Path::new(TOP)));
        // A branch with no commit has merged nothing.
        let unmerged = git::trees::outside_of(&user, heads, "HEAD").ok();
        let has_merged = |head: &CommitId| unmerged.as_ref().is_some_and(|unmerged| !unmerged.contains(head));
        let is_merged = |workspace: &Workspace| {
            let set = workspace.record.waiting().filter(|set| set.pairs.keys().eq([Path::new(TOP)]));
            branch.as_ref().is_some_and(|branch| *branch != workspace.record.branch)
                && set.and_then(|set| set.heads.get(Path::new(TOP))).is_some_and(has_merged)
        };
        let open: Vec<_> = workspaces.iter().filter(|workspace| !is_merged(workspace)).collect();
        let mut edits = UserEdits::default();
        for (agent, workspace) in agents.into_iter().zip(&workspaces) {
            let Some(brief) = &mut agent.changes else { continue };
            brief.is_merged = is_merged(workspace);
            let held = brief.obstacle.take().filter(|_| !brief.is_merged);
            brief.obstacle =
                if compares && !brief.is_merged { obstacle(workspace, held, &open, &mut edits)? } else { held };
        }
    }
    Ok(())
}

/// The agent with its last result's summary as it would read now. It stores nothing.
pub fn made_current(mut agent: Agent, job: &Job) -> Agent {
    let refreshed = refresh(std::slice::from_mut(&mut agent), job).and_then(|()| Workspace::read(&agent, job));
    let Some((workspace, brief)) = refreshed.ok().zip(agent.changes.clone()).filter(|_| !agent.is_active()) else {
        return agent;
    };
    let Some(set) = workspace.record.waiting() else { return agent };
    let preview = match (candidate::preview(&workspace, set), brief.obstacle) {
        (Preview::Clean, Some(held)) if !matches!(held, Obstacle::FailsAlone(_)) => Preview::Blocked(held),
        (preview, _) => preview,
    };
    for note in &mut agent.run_mut().notes {
        if let Note::Workspace(WorkspaceNote::Changed(summary)) = note {
            summary.mergeable.take_if(|_| preview != Preview::Clean);
            (summary.unproven, summary.preview) = (unproven(&workspace, set), preview.clone());
        }
    }
    agent
}

pub fn unproven(workspace: &Workspace, set: &ChangeSet) -> Option<Unproven> {
    workspace.agent.spec.check.as_ref()?;
    workspace
        .record
        .verdict_on(set)
        .map_or(Some(Unproven::NotChecked), |check| (!check.passed).then_some(Unproven::CheckFailed))
}

/// The user's files that may differ from a commit, by that commit. Most changes have none of them, and need no merge.
#[derive(Default)]
struct UserEdits(BTreeMap<CommitId, BTreeSet<PathBuf>>);

impl UserEdits {
    fn touch(&mut self, user: &Git, set: &ChangeSet) -> Result<bool> {
        let Some(Pair { base, .. }) = set.pairs.get(Path::new(TOP)) else { return Ok(false) };
        if !self.0.contains_key(base) {
            let mut names = user.bytes(&["diff-index", "--name-only", "-z", base, "--"])?;
            names.extend(user.bytes(&["ls-files", "--others", "--exclude-standard", "-z"])?);
            self.0.insert(base.clone(), git::fields(&names).map(super::disk::path_of).collect());
        }
        Ok(set.paths().any(|path| self.0[base].contains(path)))
    }
}

fn obstacle(
    workspace: &Workspace,
    held: Option<Obstacle>,
    others: &[&Workspace],
    edits: &mut UserEdits,
) -> Result<Option<Obstacle>> {
    let first = first_of(workspace, false)?;
    match (first, held, workspace.record.waiting()) {
        (First::Outdated(name), ..) => return Ok(Some(Obstacle::Outdated(name))),
        (First::Waits(first), ..) => return Ok(Some(Obstacle::NeedsFirst(first.name))),
        // The user may have cleared the way since.
        (
            _,
            Some(Obstacle::Conflicts(_) | Obstacle::ConflictsWith { .. } | Obstacle::InTheWay(_) | Obstacle::Unseen(_)),
            Some(set),
        ) => {
            if let Preview::Blocked(obstacle) = candidate::preview(workspace, set) {
                return Ok(Some(obstacle));
            }
        }
        (_, None, Some(set)) if edits.touch(workspace.user(), set)? => {
            if let Preview::Blocked(obstacle) = candidate::preview(workspace, set) {
                return Ok(Some(obstacle));
            }
        }
        (_, None | Some(Obstacle::NeedsFirst(_) | Obstacle::Outdated(_)), _) => {}
        (_, held, _) => return Ok(held),
    }
    let others = others.iter().filter(|other| other.agent.id != workspace.agent.id);
    let (mut agents, mut files) = (Vec::new(), BTreeSet::new());
    for (other, shared) in others
        .map(|other| (other, shared_files(workspace, other)))
        .filter(|(_, shared)| !shared.is_empty())
        .take(COMPARED)
    {
        let found = conflicts(workspace, other, &shared)?;
        agents.extend((!found.is_empty()).then(|| other.agent.name.clone()));
        files.extend(found);
    }
    Ok((!agents.is_empty()).then(|| Obstacle::ConflictsWith { agents, files: files.into_iter().collect() }))
}
