//! Gathers the facts from which a change's standing follows: what the user has done since with git, in their files and
//! in the worktree, and how waiting changes stand to each other. It stores nothing.

use super::capture::survey;
use super::git::{Git, checkout, merge};
use super::land::join::{self, Allowed};
use super::land::{candidate, rehearsal};
use super::sight::{self, Sight};
use super::{Workspace, disk, neighbours, piece, stack};
use crate::change::facts::{Comparison, Facts};
use crate::change::standing::standing;
use crate::change::verdict::CommandsId;
use crate::model::{Agent, ChangeSet, ChangesState, CommitId, FORMAT, Obstacle, Preview, Stage, WorkspaceNote};
use crate::os::job::Job;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

const LISTED_AGENTS: usize = 5;
const LISTED_FILES: usize = 20;
/// Among many changes to one file, each is only compared with this many others.
const COMPARED: usize = 8;

/// How much is looked at. Each depth includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    /// Only whether the user has merged waiting changes. That is cheap enough to ask every second.
    Merges,
    /// Where changes are, and how far they are proved.
    Standing,
    /// Also what they conflict with.
    Conflicts,
}

/// Brings the standing of these agents up to date. Beyond `Depth::Merges`, their commands must have been read anew.
pub fn refresh(agents: &mut [Agent], depth: Depth, job: &Job) -> Result<()> {
    Look::new(job).refresh(agents, depth)
}

/// It reads each checkout once, however many agents it is asked about.
pub struct Look {
    job: Job,
    sights: HashMap<PathBuf, Sight>,
}

impl Look {
    pub fn new(job: &Job) -> Look {
        Look { job: job.clone(), sights: HashMap::new() }
    }

    /// For whoever is about to remove an agent: changes that have landed wait again if the user has taken them out.
    pub fn confirmed(&mut self, agent: &Agent) -> Result<Agent> {
        let mut agents = [agent.clone()];
        if agent.changes.as_ref().is_some_and(|changes| changes.state() == ChangesState::Applied) {
            self.refresh(&mut agents, Depth::Standing)?;
        }
        let [agent] = agents;
        Ok(agent)
    }

    fn refresh(&mut self, agents: &mut [Agent], depth: Depth) -> Result<()> {
        let mut by_checkout = BTreeMap::<PathBuf, Vec<(&mut Agent, Workspace)>>::new();
        for agent in agents.iter_mut().filter(|agent| agent.spec.worktree.is_some() && !agent.is_active()) {
            // Whatever acts on it reports a record that is damaged.
            let Ok(workspace) = Workspace::read(agent, &self.job) else { continue };
            agent.changes = workspace.stored_standing();
            if agent.changes.as_ref().is_some_and(|known| known.size.is_some()) && workspace.user().is_checkout() {
                by_checkout.entry(workspace.plan.repository.clone()).or_default().push((agent, workspace));
            }
        }
        for (checkout, found) in by_checkout {
            let (agents, workspaces): (Vec<_>, Vec<_>) = found.into_iter().unzip();
            let sight = self.sight_of(checkout)?;
            let all: Result<Vec<_>> = workspaces.iter().map(|workspace| facts_of(workspace, sight, depth)).collect();
            let mut all = all?;
            if depth == Depth::Conflicts {
                compare(&workspaces, &mut all, sight)?;
            }
            for ((agent, workspace), facts) in agents.into_iter().zip(&workspaces).zip(&all) {
                agent.changes = standing(&workspace.record.ledger, facts);
            }
        }
        Ok(())
    }

    fn sight_of(&mut self, checkout: PathBuf) -> Result<&Sight> {
        if !self.sights.contains_key(&checkout) {
            let user = Git::of_checkout(&checkout, &self.job).with_throwaway_objects()?;
            self.sights.insert(checkout.clone(), Sight::of(&user));
        }
        Ok(&self.sights[&checkout])
    }
}

fn facts_of(workspace: &Workspace, sight: &Sight, depth: Depth) -> Result<Facts> {
    let ledger = &workspace.record.ledger;
    let mut facts = Facts { has_check: workspace.agent.spec.check.is_some(), ..Facts::default() };
    if depth > Depth::Merges {
        facts.commands = Some(CommandsId::of(&workspace.agent).unwrap_or_default());
        facts.edited = edited(workspace);
        facts.sightings = ledger.parts().map(|(_, part)| sight.sighting(part)).collect::<Result<_>>()?;
        // The verdicts of format 3 do not say which copies they had.
        if ledger.judgement().is_some_and(|one| !one.subject.files.is_empty())
            || ledger.parts().any(|(_, part)| part.copies.is_some())
        {
            facts.copies = Some(sight.copies_for(workspace)?);
        }
    }
    facts.is_merged = facts.edited.is_none() && is_merged(workspace, sight)?;
    Ok(facts)
}

/// What the worktree holds, if that is not what was captured. Work that cannot be read is reported by what acts on it.
fn edited(workspace: &Workspace) -> Option<ChangeSet> {
    let record = &workspace.record;
    let is_readable = record.format == FORMAT && matches!(record.stage, Stage::Ready(_)) && record.incoming.is_empty();
    if !is_readable || !workspace.worktree.exists() {
        return None;
    }
    let found = survey::survey(workspace).ok()?.set;
    let is_known = match record.ledger.waiting() {
        Some(known) => known.trees == found.trees && known.unfinished == found.unfinished,
        None => found.is_empty(),
    };
    (!is_known).then_some(found)
}

/// Whether the user's branch has all of the waiting changes.
fn is_merged(workspace: &Workspace, sight: &Sight) -> Result<bool> {
    let waiting = workspace.record.ledger.waiting().filter(|set| set.unfinished.is_none());
    let Some((set, head)) = waiting.zip(sight.head()?.filter(|head| **head != workspace.plan.head)) else {
        return Ok(false);
    };
    if !sight.has_whole(&sight::top_only(head), &set.pairs)? {
        return Ok(false);
    }
    // They may only have the agent's own commits checked out, and will switch back.
    Ok(checkout::branch_of(sight.user())?.is_some_and(|branch| branch != workspace.record.branch))
}

fn compare(workspaces: &[Workspace], all: &mut [Facts], sight: &Sight) -> Result<()> {
    let is_open = |(workspace, facts): &(&Workspace, &mut Facts)| {
        workspace.record.ledger.waiting().is_some() && !facts.is_merged && facts.edited.is_none()
    };
    let (open, facts): (Vec<_>, Vec<_>) = workspaces.iter().zip(all).filter(is_open).unzip();
    let mut edits = UserEdits::default();
    let mut forecasts = rehearsal::forecasts_for(&open, sight)?;
    for (workspace, facts) in open.iter().zip(facts) {
        let with_files = obstacle_in_files(workspace, sight, &mut edits)?;
        let with_others = if with_files.is_none() { conflicts_with_others(workspace, &open, sight)? } else { None };
        let forecast = forecasts.remove(&workspace.agent.id);
        facts.comparison = Some(Comparison { with_files, with_others, forecast });
    }
    Ok(())
}

/// The user's files that differ from a commit, by that commit. Most changes have none of them, and need no merge.
#[derive(Default)]
struct UserEdits(HashMap<CommitId, BTreeSet<PathBuf>>);

impl UserEdits {
    fn touch(&mut self, set: &ChangeSet, sight: &Sight) -> Result<bool> {
        let Some(pair) = sight::top_pair(&set.pairs) else { return Ok(false) };
        if !self.0.contains_key(&pair.base) {
            let differing = checkout::differences(sight.user(), &sight::top_only(&pair.base), sight.files()?)?;
            self.0.insert(pair.base.clone(), differing.into_iter().collect());
        }
        Ok(set.paths().any(|path| self.0[&pair.base].contains(path)))
    }
}

fn obstacle_in_files(workspace: &Workspace, sight: &Sight, edits: &mut UserEdits) -> Result<Option<Obstacle>> {
    let ledger = &workspace.record.ledger;
    let Some(set) = ledger.waiting() else { return Ok(None) };
    if let Some(obstacle) = stack::first_of(workspace, sight.files()?, sight)?.obstacle() {
        return Ok(Some(obstacle));
    }
    let was_blocked = ledger.hold().is_some_and(|hold| hold.obstacle.shows_in_git());
    if !was_blocked && !edits.touch(set, sight)? {
        return Ok(None);
    }
    Ok(match candidate::preview(workspace) {
        Preview::Blocked(obstacle) => Some(obstacle),
        _ => None,
    })
}

fn conflicts_with_others(workspace: &Workspace, open: &[&Workspace], sight: &Sight) -> Result<Option<Obstacle>> {
    let others = open.iter().filter(|other| other.agent.id != workspace.agent.id);
    let overlapping =
        others.map(|other| (other, shared_files(workspace, other))).filter(|(_, shared)| !shared.is_empty());
    let mut agents = Vec::new();
    let mut files = BTreeSet::new();
    for (other, shared) in overlapping.take(COMPARED) {
        let found = conflicts(sight.user(), workspace, other, &shared)?;
        agents.extend((!found.is_empty()).then(|| other.agent.name.clone()));
        files.extend(found);
    }
    Ok((!agents.is_empty()).then(|| Obstacle::ConflictsWith { agents, files: files.into_iter().collect() }))
}

/// The waiting files that both touch. None do where one is built on the other, or only one of the two is to land.
fn shared_files(one: &Workspace, other: &Workspace) -> Vec<PathBuf> {
    let is_on =
        |one: &Workspace, other: &Workspace| one.agent.on_top_of().is_some_and(|first| first.id == other.agent.id);
    let Some((ours, theirs)) = one.record.ledger.waiting().zip(other.record.ledger.waiting()) else {
        return Vec::new();
    };
    if is_on(one, other) || is_on(other, one) || one.agent.is_rival_of(&other.agent) {
        return Vec::new();
    }
    let ours = ours.with_old_names(&one.record.ledger.waiting_paths());
    let theirs = theirs.with_old_names(&other.record.ledger.waiting_paths());
    ours.intersection(&theirs).take(LISTED_FILES).cloned().collect()
}

/// Those of the shared files in which their changes conflict.
fn conflicts(user: &Git, one: &Workspace, other: &Workspace, shared: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let theirs = piece::waiting(user, &other.record.ledger)?;
    let mut found = Vec::new();
    for (path, pair) in piece::waiting(user, &one.record.ledger)?.iter().filter(|(path, _)| theirs.contains_key(*path))
    {
        let git = user.at(path);
        let mut merged = merge::merge(&git, pair, &theirs[path].tip)?;
        join::settle(&git, path, pair, &theirs[path].tip, &mut merged, Allowed::expected(one))?;
        found.extend(merged.conflicts.iter().map(|file| disk::label(path, file)).filter(|file| shared.contains(file)));
    }
    Ok(found)
}

/// Notes on the other waiting changes that touch the same files.
pub fn overlaps(workspace: &Workspace) -> Result<Vec<WorkspaceNote>> {
    let sight = Sight::of(&workspace.user().with_throwaway_objects()?);
    let mut notes = Vec::new();
    for other in neighbours::with_worktree(workspace) {
        let files = shared_files(workspace, &other);
        if notes.len() < LISTED_AGENTS && !files.is_empty() && !is_merged(&other, &sight)? {
            let conflicting = conflicts(sight.user(), workspace, &other, &files)?;
            let conflicts = !conflicting.is_empty();
            let files = if conflicts { conflicting } else { files };
            notes.push(WorkspaceNote::Overlap { agent: other.agent.name, files, conflicts });
        }
    }
    Ok(notes)
}
