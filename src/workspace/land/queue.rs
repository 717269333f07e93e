//! Takes the changes of one checkout through hooks, check and target, in one turn at its queue.

use super::candidate::{self, Candidate};
use super::change::{Change, Found};
use super::destination::Destination;
use super::finish::{self, in_parallel};
use super::gate::{Gate, Passed};
use super::hooks::Hooks;
use super::join::Allowed;
use super::target::{self, Written};
use super::{commit, lock_files, message};
use crate::change::bisection;
use crate::change::forecast::Entrant;
use crate::change::ledger::{Event, Hold};
use crate::change::verdict::CommandsId;
use crate::model::{Agent, AgentId, ApplyOptions, Commits, Landing, LandingNote, Obstacle, Refusal, Target, Trees};
use crate::model::{Join, JoinKind};
use crate::os::job::{Cancelled, Job};
use crate::workspace::check::checker::Checker;
use crate::workspace::check::shell::Shell;
use crate::workspace::git::Git;
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::sight::Sight;
use crate::workspace::stack::{self, First};
use crate::workspace::{Workspace, piece, turn};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use super::gate::Strictness;

/// After a longer wait, the user may have edited a worktree.
const MOMENT: Duration = Duration::from_secs(1);

/// What an error means for a landing.
pub fn failure(error: &anyhow::Error) -> Landing {
    match error.downcast_ref::<Refusal>() {
        Some(refusal) => Landing::Refused(refusal.clone()),
        None if error.is::<Cancelled>() => Landing::Cancelled,
        None => Landing::Failed(format!("{error:#}")),
    }
}

/// For agents of one checkout, in the order in which they are to land. Returns what came of each.
pub fn apply(
    agents: &[Agent],
    options: &ApplyOptions,
    strictness: Strictness,
    shell: &dyn Shell,
    job: &Job,
) -> Vec<Landing> {
    let mut outcomes = BTreeMap::new();
    let ended = take_turn_and_land(agents, options, strictness, shell, job, &mut outcomes);
    let rest = ended.map_or_else(|error| failure(&error), |()| Landing::AlreadyApplied);
    agents.iter().map(|agent| outcomes.remove(&agent.id).unwrap_or_else(|| rest.clone())).collect()
}

type Outcomes = BTreeMap<AgentId, Landing>;

fn take_turn_and_land(
    agents: &[Agent],
    options: &ApplyOptions,
    strictness: Strictness,
    shell: &dyn Shell,
    job: &Job,
    outcomes: &mut Outcomes,
) -> Result<()> {
    let mut any = None;
    for agent in agents {
        match Workspace::load(agent, job) {
            Ok(workspace) => any = Some(workspace),
            Err(error) => drop(outcomes.insert(agent.id.clone(), failure(&error))),
        }
        if any.is_some() {
            break;
        }
    }
    let Some(any) = any else { return Ok(()) };
    let _turn = turn::take(any.user())?;
    let has_commits = options.target != Target::Files;
    if has_commits {
        commit::ensure_possible(any.user(), &options.target)?;
    }
    let mut queue = Queue::new(&any, agents, options, strictness, shell, outcomes);
    queue.hooks = if has_commits { Hooks::of(any.user())? } else { None };
    queue.run(&any, agents)
}

/// What an apply would come to.
pub struct Trial {
    /// The user's files, onto which the changes were merged.
    pub files: Trees,
    pub changes: Vec<Change>,
    pub passed: Vec<Passed>,
    /// The changes as they were before any check.
    pub entrants: BTreeMap<AgentId, Entrant>,
}

/// Goes as far as an apply does before it writes. `any` is the workspace of one of the agents.
pub fn try_out(any: &Workspace, agents: &[Agent], shell: &dyn Shell) -> Result<Trial> {
    let options = ApplyOptions::default();
    let mut outcomes = Outcomes::new();
    let mut queue = Queue::new(any, agents, &options, Strictness::Merged, shell, &mut outcomes);
    let destination = Destination::find(any, agents, &options.target)?;
    let sight = Sight::of(any.user());
    for agent in agents {
        queue.changes.extend(Change::as_stored(agent, &destination.base, &sight)?);
    }
    let entrants = entrants(queue.changes.iter().map(|change| &change.workspace), &sight)?;
    let passed = queue.settle_in_any_order(&destination)?;
    let files = queue.checker.trees_of(&destination.base.commits)?;
    Ok(Trial { files, changes: queue.changes, passed, entrants })
}

/// For those that have changes which wait.
pub fn entrants<'a>(all: impl Iterator<Item = &'a Workspace>, sight: &Sight) -> Result<BTreeMap<AgentId, Entrant>> {
    let mut entrants = BTreeMap::new();
    for workspace in all {
        let commands = CommandsId::of(&workspace.agent);
        let entrant = Entrant::of(&workspace.record.ledger, commands, sight.copies_for(workspace)?);
        entrants.extend(entrant.map(|entrant| (workspace.agent.id.clone(), entrant)));
    }
    Ok(entrants)
}

struct Queue<'a> {
    user: Git,
    /// Those that have no outcome yet.
    changes: Vec<Change>,
    checker: Checker<'a>,
    hooks: Option<Hooks>,
    /// A check may rewrite a file every time it runs, so its rewrites are taken only once.
    has_rewritten: bool,
    most_checks: usize,
    options: &'a ApplyOptions,
    strictness: Strictness,
    outcomes: &'a mut Outcomes,
}

impl<'a> Queue<'a> {
    fn new(
        any: &Workspace,
        agents: &[Agent],
        options: &'a ApplyOptions,
        strictness: Strictness,
        shell: &'a dyn Shell,
        outcomes: &'a mut Outcomes,
    ) -> Queue<'a> {
        Queue {
            user: any.user().clone(),
            checker: Checker::new(any, shell),
            hooks: None,
            changes: Vec::new(),
            has_rewritten: false,
            most_checks: bisection::most_checks(agents.len()),
            options,
            strictness,
            outcomes,
        }
    }

    /// Each round lands all that is left, or holds some back, or finds that the user has committed meanwhile.
    fn run(&mut self, any: &Workspace, agents: &[Agent]) -> Result<()> {
        let began = Instant::now();
        let target = &self.options.target;
        let mut destination = Destination::find(any, agents, target)?;
        self.read(agents, &destination);
        while !self.changes.is_empty() {
            let passed = self.settle_in_any_order(&destination)?;
            self.name_commits(&passed)?;
            let may_have_moved = self.checker.count() > 0 || *target != Target::Files || began.elapsed() > MOMENT;
            match target::write(&self.changes, passed, &destination, target, may_have_moved)? {
                Written::All(landed) => {
                    let mut landings = finish::finish(&mut self.changes, landed, &self.user, target, may_have_moved);
                    if let Some((_, Landing::Applied { notes, .. })) = landings.last_mut() {
                        notes.extend(self.checker.teardown_failure.take().map(LandingNote::TeardownFailed));
                    }
                    self.outcomes.extend(landings);
                }
                // The others may only have been held because of these, and so are tried again.
                Written::Nothing(late) => {
                    self.changes.iter_mut().for_each(|change| change.hold = None);
                    late.into_iter().for_each(|(index, obstacle)| self.changes[index].hold = Some(obstacle));
                }
            }
            self.conclude_holds();
            self.changes.retain(|change| !self.outcomes.contains_key(&change.agent().id));
            if !self.changes.is_empty() {
                destination = Destination::find(any, agents, target)?;
            }
        }
        Ok(())
    }

    fn read(&mut self, agents: &[Agent], destination: &Destination) {
        let sight = Sight::of(&self.user);
        let options = self.options;
        let read = |agent| Change::read(agent, options, &destination.base, &sight);
        for (agent, found) in agents.iter().zip(in_parallel(agents.iter().collect(), read)) {
            let outcome = match found {
                Ok(Found::Due(mut change)) => {
                    change.may_join.code &= self.strictness == Strictness::Merged;
                    // What is in the user's files has been joined there, and is committed as it stands.
                    if change.applied.is_some() {
                        change.may_join = Allowed::default();
                    }
                    self.changes.push(*change);
                    continue;
                }
                Ok(Found::AlreadyThere) if destination.is_new_branch => Landing::Refused(Refusal::NothingForBranch),
                Ok(Found::AlreadyThere) => Landing::AlreadyApplied,
                Ok(Found::Held(obstacle)) => Landing::Held(obstacle.on(&options.target)),
                Ok(Found::NoChanges) => Landing::NoChanges,
                Err(error) => failure(&error),
            };
            self.outcomes.insert(agent.id.clone(), outcome);
        }
        // One that is built on another goes after it, and was spawned after it.
        if self.changes.iter().any(|change| change.workspace.record.built_on.is_some()) {
            self.changes.sort_by_key(|change| change.agent().runs.first().map(|run| run.queued_at));
        }
    }

    /// A change may merge only on top of a later one. Those that are held then go last, and all is settled again.
    fn settle_in_any_order(&mut self, destination: &Destination) -> Result<Vec<Passed>> {
        if self.options.target == Target::Files {
            self.checker.use_bytes_of(self.changes.iter().map(|change| &change.workspace));
        }
        let mut passed = self.settle(destination)?;
        let mut passed_before = 0;
        while passed.len() > passed_before && self.has_latecomer(&passed)? {
            passed_before = passed.len();
            self.changes.sort_by_key(|change| change.hold.is_some());
            passed = self.settle(destination)?;
        }
        Ok(passed)
    }

    /// Whether a change that did not merge in its turn merges on top of all that have passed.
    fn has_latecomer(&self, passed: &[Passed]) -> Result<bool> {
        use Obstacle::{Conflicts, ConflictsWith, Entangled, NeedsUncommitted};
        let Some(last) = passed.last() else { return Ok(false) };
        for change in &self.changes[..last.index] {
            if let Some(Conflicts(_) | ConflictsWith { .. } | Entangled(_) | NeedsUncommitted { check: None, .. }) =
                change.hold
                && candidate::joined(&self.user, &last.candidate.files, &change.pairs, change.may_join)?.is_ok()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Holds changes back until the hooks and the check accept all that are left, and returns those.
    fn settle(&mut self, destination: &Destination) -> Result<Vec<Passed>> {
        let sight = Sight::of(&self.user);
        self.find_firsts(&destination.base.commits, &sight)?;
        let options = self.options;
        let base = &destination.base.commits;
        let mut remade = lock_files::remake(&self.user, &mut self.changes, base, &mut self.checker)?;
        loop {
            if remade.is_stale(&self.changes) {
                remade.take_back(&mut self.changes);
                remade = lock_files::remake(&self.user, &mut self.changes, base, &mut self.checker)?;
            }
            if let Some(hooks) = &mut self.hooks {
                hooks.run(&mut self.changes, destination, &mut self.checker, &|change| message_for(change, options))?;
            }
            if remade.is_stale(&self.changes) {
                continue;
            }
            let mut gate = Gate {
                changes: &mut self.changes,
                base: &destination.base,
                target: &options.target,
                strictness: self.strictness,
                most_checks: self.most_checks,
                sight: &sight,
            };
            let ruling = gate.rule(&mut self.checker)?;
            if self.forbid_unchecked_joins(&ruling.passed, &ruling.uncovered) {
                continue;
            }
            // What the gate has said of later changes may only be due to this one's entries in their lock files.
            let earliest_held = ruling.held.iter().min_by_key(|(index, _)| *index);
            if let Some((index, obstacle)) = earliest_held.filter(|(index, _)| remade.rests_on(*index)) {
                self.changes[*index].hold = Some(obstacle.clone());
                continue;
            }
            // Without the changes that are held, the hooks would see other commits.
            let needs_hooks_again = self.hooks.is_some() && !ruling.held.is_empty() && !ruling.passed.is_empty();
            ruling.held.into_iter().for_each(|(index, obstacle)| self.changes[index].hold = Some(obstacle));
            match ruling.rewritten.filter(|_| !self.has_rewritten) {
                Some(rewritten) => self.adopt(&ruling.passed, &rewritten)?,
                None if needs_hooks_again => {}
                None => return Ok(ruling.passed),
            }
        }
    }

    /// Code is not joined in a file that the check has not seen as it will be. Returns whether any was.
    fn forbid_unchecked_joins(&mut self, passed: &[Passed], uncovered: &[PathBuf]) -> bool {
        let is_unchecked = |join: &Join| join.kind == JoinKind::Code && uncovered.contains(&join.path);
        let unchecked = Vec::from_iter(passed.iter().filter(|one| one.candidate.joins.iter().any(is_unchecked)));
        unchecked.iter().for_each(|one| self.changes[one.index].may_join.code = false);
        !unchecked.is_empty()
    }

    /// A change that is built on one which the base lacks lands only together with that.
    fn find_firsts(&mut self, base: &Commits, sight: &Sight) -> Result<()> {
        for index in 0..self.changes.len() {
            let first = stack::first_of(&self.changes[index].workspace, base, sight)?;
            let id = match &first {
                First::Waits(first) | First::OnBranch { first, .. } => Some(first.id.clone()),
                First::Landed | First::Outdated(_) => None,
            };
            let is_in_landing = self.changes[..index].iter().any(|other| Some(&other.agent().id) == id.as_ref());
            let change = &mut self.changes[index];
            change.first = id.filter(|_| is_in_landing);
            change.hold = first.obstacle().filter(|_| !is_in_landing);
        }
        Ok(())
    }

    /// Gives each file that the check rewrote to the last change that touches it or its manifest.
    fn adopt(&mut self, passed: &[Passed], rewritten: &Commits) -> Result<()> {
        self.has_rewritten = true;
        let checked = &passed.last().context("Nothing has passed")?.candidate.files;
        for (repository, commit) in rewritten {
            let git = self.user.at(repository);
            let mut rewrites = trees::deltas(&git, &checked[repository], commit)?;
            for Passed { index, candidate, .. } in passed.iter().rev() {
                let own =
                    Vec::from_iter(rewrites.extract_if(.., |delta| candidate.answers_for(repository, &delta.path)));
                if own.is_empty() {
                    continue;
                }
                let Candidate { mut pairs, .. } = candidate.clone();
                let pair = pairs.get_mut(repository).context("A rewrite belongs to no change")?;
                pair.tip =
                    piece::edited(&git, &pair.tip, &Vec::from_iter(own.iter().map(Delta::forwards)), &pair.base)?;
                let change = &mut self.changes[*index];
                let mut revised = change.pairs.clone();
                revised.insert(repository.clone(), pair.clone());
                change.revise(revised);
                change.joins.extend(candidate.joins.clone());
            }
        }
        Ok(())
    }

    /// Where no hook has seen a message, it is the proposed one.
    fn name_commits(&mut self, passed: &[Passed]) -> Result<()> {
        for one in passed.iter().filter(|_| self.options.target != Target::Files) {
            let change = &mut self.changes[one.index];
            if change.message.is_none() {
                change.message = Some(message_for(change, self.options)?);
            }
        }
        Ok(())
    }

    fn conclude_holds(&mut self) {
        for change in &mut self.changes {
            let Some(obstacle) = change.hold.take() else { continue };
            let obstacle = obstacle.on(&self.options.target);
            // A failure of the change by itself is a verdict, and the ledger has that already.
            let event = match obstacle {
                Obstacle::FailsAlone(_) => Event::Released,
                _ => Event::Held(Hold {
                    obstacle: obstacle.clone(),
                    commands: CommandsId::of(change.agent()),
                    target: self.options.target.clone(),
                }),
            };
            change.workspace.record.ledger.apply(event);
            let landing = change.workspace.save().map_or_else(|error| failure(&error), |()| Landing::Held(obstacle));
            self.outcomes.insert(change.agent().id.clone(), landing);
        }
    }
}

fn message_for(change: &Change, options: &ApplyOptions) -> Result<String> {
    options.message.clone().map_or_else(|| message::proposed(change.agent()), Ok)
}
