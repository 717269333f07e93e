//! What is due of one agent's changes: all that the user has picked and that the target does not have yet.

use super::applied::{self, AsItStands};
use super::earlier;
use super::join::Allowed;
use super::pathspecs::{self, Picked};
use crate::change::facts::Sighting;
use crate::change::ledger::{Ledger, Part, Paths};
use crate::model::Join;
use crate::model::{
    Agent, AgentId, ApplyOptions, Attempt, ByRepository, ChangeSet, CommitId, Obstacle, Pair, Refusal, Target,
};
use crate::store;
use crate::workspace::git::checkout::{self, Snapshot};
use crate::workspace::git::{TOP, trees};
use crate::workspace::remove::{self, OtherCommits};
use crate::workspace::sight::{Sight, top_only, top_pair};
use crate::workspace::worktree::trash::Uncaptured;
use crate::workspace::{Workspace, capture, piece};
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};

pub struct Change {
    pub workspace: Workspace,
    /// The current change set.
    pub set: ChangeSet,
    /// What is to land.
    pub pairs: ByRepository<Pair>,
    /// The files that have landed once it has.
    pub paths: Paths,
    /// The files that the user's paths have excluded, now or in the applies that this landing commits.
    pub excluded: Paths,
    /// Set if it commits changes that the user's files have already.
    pub applied: Option<Applied>,
    /// Whether what lands differs from the change set, by the user's edits or by what a hook or check rewrote.
    pub is_revised: bool,
    /// What may be joined to make it merge.
    pub may_join: Allowed,
    /// The joins that went into `pairs` when those were revised.
    pub joins: Vec<Join>,
    /// The agent in the same landing whose changes these are built on.
    pub first: Option<AgentId>,
    /// The commit's message, once the hooks have seen it.
    pub message: Option<String>,
    /// Why it stays out of the landing that is being tried.
    pub hold: Option<Obstacle>,
    pub uncaptured: Option<Uncaptured>,
}

/// Changes that are in the user's files, as they stand there.
pub struct Applied {
    /// Their indices in the ledger.
    pub parts: Vec<usize>,
    /// What of them is to be committed.
    pub picked: ByRepository<Pair>,
    /// What of them stays uncommitted, with its files.
    pub rest: ByRepository<Pair>,
    pub rest_paths: Paths,
}

pub enum Found {
    Due(Box<Change>),
    Held(Box<Obstacle>),
    /// The target has all that is picked.
    AlreadyThere,
    NoChanges,
}

/// Where an agent's changes are, seen from the target.
#[derive(Default)]
struct Whereabouts {
    /// The files of the current change set that the target has.
    in_target: Paths,
    /// For a commit: the parts that the user's files have, and the target lacks.
    uncommitted: Vec<usize>,
}

impl Change {
    /// Reads the changes that wait, or else those that were discarded. `base` is what they are to land on.
    pub fn read(agent: &Agent, options: &ApplyOptions, base: &Snapshot, sight: &Sight) -> Result<Found> {
        let mut workspace = Workspace::load(agent, &sight.user().job)?;
        let uncaptured = capture::before_removal(&mut workspace)?;
        let sightings = sight.confirm(&mut workspace)?;
        let Some(set) = workspace.record.ledger.current_set().cloned() else {
            return Ok(Found::NoChanges);
        };
        ensure_no_rival_has_landed(&workspace, sight)?;
        let whereabouts = whereabouts(&workspace, &sightings, &options.target, base, sight)?;
        let mut change = Change { uncaptured, ..Change::empty(workspace, set) };
        if let Some(obstacle) = change.gather(options, &whereabouts, base, sight)? {
            return Ok(Found::Held(Box::new(obstacle)));
        }
        if !change.paths.is_empty() {
            return Ok(Found::Due(Box::new(change)));
        }
        change.finish_cut_off_removal();
        Ok(Found::AlreadyThere)
    }

    /// Reads changes that wait whole, as they were last captured, and writes nothing. None if they cannot land.
    pub fn as_stored(agent: &Agent, base: &Snapshot, sight: &Sight) -> Result<Option<Change>> {
        let workspace = Workspace::read(agent, &sight.user().job)?;
        let Some(set) = workspace.record.ledger.waiting().cloned() else { return Ok(None) };
        let mut change = Change::empty(workspace, set);
        let obstacle = change.gather(&ApplyOptions::default(), &Whereabouts::default(), base, sight)?;
        Ok((obstacle.is_none() && !change.paths.is_empty()).then_some(change))
    }

    fn empty(workspace: Workspace, set: ChangeSet) -> Change {
        Change {
            may_join: Allowed { code: workspace.agent.spec.checks_merged(), ..Allowed::PROSE },
            workspace,
            set,
            pairs: ByRepository::new(),
            paths: Paths::new(),
            excluded: Paths::new(),
            applied: None,
            is_revised: false,
            joins: Vec::new(),
            first: None,
            message: None,
            hold: None,
            uncaptured: None,
        }
    }

    pub fn agent(&self) -> &Agent {
        &self.workspace.agent
    }

    /// The files of the change set that are neither in this landing nor in an earlier one.
    pub fn remaining(&self) -> Paths {
        let landed = self.workspace.record.ledger.landed_paths();
        let all = self.set.files.iter().map(|file| &file.path);
        all.filter(|path| !self.paths.contains(*path) && !landed.contains(*path)).cloned().collect()
    }

    /// Has the change land as `pairs`, which a hook or a check has made of it.
    pub fn revise(&mut self, pairs: ByRepository<Pair>) {
        self.pairs = pairs;
        self.is_revised = true;
    }

    /// Fills in what is due. It leaves `paths` empty if nothing is.
    fn gather(
        &mut self,
        options: &ApplyOptions,
        whereabouts: &Whereabouts,
        base: &Snapshot,
        sight: &Sight,
    ) -> Result<Option<Obstacle>> {
        let ledger = self.workspace.record.ledger.clone();
        if self.set.files.is_empty() {
            return Ok(Some(self.set.nothing_lands()));
        }
        let parts = Vec::from_iter(ledger.parts().filter(|(index, _)| whereabouts.uncommitted.contains(index)));
        let own = Paths::from_iter(self.set.files.iter().map(|file| file.path.clone()));
        let applied_paths = Paths::from_iter(parts.iter().flat_map(|(_, part)| &part.paths).cloned());
        let mut picked = pathspecs::pick(self.workspace.user(), &(&own | &applied_paths), &options.paths, base.top())?;
        self.excluded.clone_from(&picked.excluded);
        picked.allowed.retain(|path| !whereabouts.in_target.contains(path));

        let applied_of_set = &applied_paths & &ledger.landed_paths();
        let mut from_set = &(&own & &picked.allowed) - &applied_of_set;
        if !picked.is_by_name {
            // A commit of an applied change holds what the user has taken of it, and no more.
            let left_out = ledger.left_out();
            from_set.retain(|path| applied_of_set.is_empty() && !left_out.contains(path));
            ensure!(!from_set.is_empty() || ledger.current_parts().next().is_some(), Refusal::AllLeftOut);
        }
        if !from_set.is_empty()
            && let Some(obstacle) = self.take_from_set(from_set, sight)?
        {
            return Ok(Some(obstacle));
        }
        let brought = parts.iter().map(|(_, part)| &part.brought).chain([&self.pairs]);
        let submodule = brought.flat_map(ByRepository::keys).find(|path| *path != Path::new(TOP));
        if let Some(submodule) = submodule.filter(|_| options.target != Target::Files) {
            return Ok(Some(Obstacle::SubmoduleInCommit(submodule.clone())));
        }
        // An earlier change set may have touched a file that waits in this one.
        let settled = &(&applied_paths - &own) | &applied_of_set;
        match parts.is_empty() {
            true => self.bring_earlier_commits(base, sight),
            false => self.take_applied(&parts, &settled, &picked, base),
        }
    }

    fn take_from_set(&mut self, files: Paths, sight: &Sight) -> Result<Option<Obstacle>> {
        if let Some(unfinished) = &self.set.unfinished {
            return Ok(Some(Obstacle::Unfinished(unfinished.clone())));
        }
        let mut pairs = self.set.pairs.clone();
        if let Some(head) = sight.head()?
            && !self.drop_what_is_merged(&mut pairs, head)?
        {
            return Ok(Some(Obstacle::OnItsBranch));
        }
        self.pairs = piece::of_files(self.workspace.user(), &self.set, &pairs, &files)?;
        self.paths = files;
        Ok(None)
    }

    /// False if the user only has the agent's commits checked out, and will switch back.
    fn drop_what_is_merged(&self, pairs: &mut ByRepository<Pair>, users: &CommitId) -> Result<bool> {
        let user = self.workspace.user();
        let top = Path::new(TOP);
        let Some((pair, head)) = pairs.get_mut(top).zip(self.set.heads.get(top)) else { return Ok(true) };
        if *users == pair.base || *users == self.workspace.plan.head {
            return Ok(true);
        }
        let Some(shared) = trees::common_ancestor(user, users, head)? else { return Ok(true) };
        if trees::is_ancestor(user, &shared, &pair.base)? || !trees::is_ancestor(user, &pair.base, &shared)? {
            return Ok(true);
        }
        if shared == *head {
            pairs.remove(top);
        } else if pair.tip == *head {
            pair.base = shared;
        }
        Ok(checkout::branch_of(user)?.is_some_and(|branch| branch != self.workspace.record.branch))
    }

    /// `settled` are the files that count as landed through these parts.
    fn take_applied(
        &mut self,
        parts: &[(usize, &Part)],
        settled: &Paths,
        picked: &Picked,
        base: &Snapshot,
    ) -> Result<Option<Obstacle>> {
        let user = self.workspace.user().clone();
        let (indices, parts): (Vec<_>, Vec<_>) = parts.iter().copied().unzip();
        let AsItStands { pair, is_revised } = match applied::as_it_stands(&self.workspace, &parts, base.top())? {
            Ok(found) => found,
            Err(obstacle) => return Ok(Some(obstacle)),
        };
        let whole = [(PathBuf::from(TOP), pair)].into();
        let unpicked = parts.iter().flat_map(|part| &part.paths).filter(|path| !picked.allowed.contains(*path));
        let unpicked = self.set.with_old_names(&unpicked.cloned().collect());
        let to_commit = piece::only(&user, &whole, |path| !unpicked.contains(path))?;
        let Some(pair) = top_pair(&to_commit).cloned() else { return Ok(None) };
        self.is_revised = is_revised || !self.pairs.is_empty();
        match earlier::put_before(&user, pair, self.pairs.clone())? {
            Ok(pairs) => self.pairs = pairs,
            Err(conflicts) => return Ok(Some(Obstacle::Entangled(conflicts))),
        }
        self.paths.extend(settled - &unpicked);
        self.excluded.extend(parts.iter().flat_map(|part| &part.left_out).cloned());
        let rest = piece::only(&user, &whole, |path| unpicked.contains(path))?;
        self.applied = Some(Applied { parts: indices, picked: to_commit, rest, rest_paths: settled & &unpicked });
        Ok(None)
    }

    fn bring_earlier_commits(&mut self, base: &Snapshot, sight: &Sight) -> Result<Option<Obstacle>> {
        match earlier::with_branch_commits(&self.workspace, self.pairs.clone(), base.top(), sight)? {
            Ok(pairs) => self.pairs = pairs,
            Err(conflicts) => return Ok(Some(Obstacle::Conflicts(conflicts))),
        }
        Ok(None)
    }

    /// A crash may have come between a landing and the removal of its worktree.
    fn finish_cut_off_removal(&mut self) {
        let record = &self.workspace.record;
        let is_spent = record.ledger.has_landed() && record.ledger.moved_at() > record.started_at;
        if is_spent && self.workspace.worktree.exists() && self.set.stranded.is_empty() {
            remove::all(&self.workspace, self.uncaptured.take(), OtherCommits::KeepTheBranch);
        }
    }
}

fn whereabouts(
    workspace: &Workspace,
    sightings: &[Sighting],
    target: &Target,
    base: &Snapshot,
    sight: &Sight,
) -> Result<Whereabouts> {
    let ledger = &workspace.record.ledger;
    let mut found = Whereabouts::default();
    for ((index, part), sighting) in ledger.parts().zip(sightings) {
        let is_current = ledger.is_of_current_set(index);
        let is_in_target = match target {
            Target::Files => sighting.is_in_files,
            // The user may have committed only some of its files.
            _ if is_current && part.commit.is_none() => sight.has_whole(&top_only(base.top()), &part.brought)?,
            _ => sight.is_in_commit(base.top(), part)?,
        };
        if is_in_target && is_current && *target == Target::Files {
            found.in_target.extend(still_in_files(ledger, part, sight)?);
        } else if is_in_target {
            found.in_target.extend(part.paths.iter().filter(|_| is_current).cloned());
        } else if sighting.is_in_files && *target != Target::Files && !matches!(part.target, Target::Branch(_)) {
            found.uncommitted.push(index);
        }
    }
    // The same files may have gone to the target in a landing of their own.
    let has_arrived = |index: &usize| {
        ledger.current_parts().any(|(other, part)| other == *index && part.paths.is_subset(&found.in_target))
    };
    found.uncommitted.retain(|index| !has_arrived(index));
    Ok(found)
}

/// Whoever applies a change again wants those of its files back that they have restored since.
fn still_in_files(ledger: &Ledger, part: &Part, sight: &Sight) -> Result<Paths> {
    let mut restored = sight.restored_files(part)?;
    for file in ledger.current_set().into_iter().flat_map(|set| &set.files) {
        if file.renamed_from.as_ref().is_some_and(|old| restored.contains(old)) {
            restored.insert(file.path.clone());
        }
    }
    Ok(&part.paths - &restored)
}

/// Only one attempt at a task lands. This holds the queue's turn, so no rival can land meanwhile.
fn ensure_no_rival_has_landed(workspace: &Workspace, sight: &Sight) -> Result<()> {
    let agent = &workspace.agent;
    for other in agent.attempt.iter().flat_map(Attempt::others) {
        let Some(rival) = store::read_record(&agent.folder.with_file_name(other.agent_id().as_str()))? else {
            continue;
        };
        for (_, part) in Workspace::read(&rival, &workspace.user().job)?.record.ledger.parts() {
            if !sight.sighting(part)?.is_gone() {
                bail!(Refusal::RivalLanded { id: rival.short_id().to_owned(), name: rival.name });
            }
        }
    }
    Ok(())
}
