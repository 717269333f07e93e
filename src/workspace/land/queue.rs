//! Takes the changes of one checkout through candidate, check and target. `state/bisection.rs` decides which land.

use super::candidate::{self, Candidate};
use super::change::Change;
use super::commit;
use super::gate::{Gate, Shell};
use super::judge::Judge;
use crate::model::{Agent, AgentId, ApplyOptions, ChangesState, Landing, Obstacle, Pair, Proof, Target};
use crate::os::job::{Cancelled, Job};
use crate::workspace::Workspace;
use crate::workspace::git::Git;
use crate::workspace::git::checkout::Snapshot;
use anyhow::Result;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// After a longer wait, the user may have edited a worktree.
const MOMENT: Duration = Duration::from_secs(1);

/// How much has to pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// The agent's own files, and the candidate.
    Merged,
    Own,
    /// The user has said so.
    Nothing,
}

pub fn failure(error: &anyhow::Error) -> Landing {
    if error.is::<Cancelled>() { Landing::Cancelled } else { Landing::Failed(format!("{error:#}")) }
}

/// Does `work` for each item, a few at a time.
pub(super) fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    if threads < 2 {
        return items.into_iter().map(work).collect();
    }
    let (items, results) = (std::sync::Mutex::new(items.into_iter().enumerate()), std::sync::mpsc::channel());
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((at, item)) = items.lock().ok().and_then(|mut items| items.next()) {
                    results.0.send((at, work(item))).ok();
                }
            });
        }
    });
    results.1.try_iter().collect::<BTreeMap<_, _>>().into_values().collect()
}

/// For agents of one checkout, in the order in which they are to land. Returns what came of each.
pub fn apply(
    agents: &[Agent],
    options: &ApplyOptions,
    strictness: Strictness,
    shell: &dyn Shell,
    job: &Job,
) -> Vec<Landing> {
    let plan = agents.iter().find_map(|agent| agent.spec.worktree.as_ref());
    let head = plan.and_then(|plan| Git::of_checkout(&plan.repository, job).commit_of("HEAD").ok()?);
    let read = |agent| Change::read(agent, options, head.as_ref(), job);
    let (mut changes, mut outcomes) = (Vec::new(), BTreeMap::new());
    for (agent, read) in agents.iter().zip(in_parallel(agents.iter().collect(), read)) {
        match read {
            Ok(Ok(change)) => changes.push(change),
            Ok(Err(landing)) => drop(outcomes.insert(agent.id.clone(), landing)),
            Err(error) => drop(outcomes.insert(agent.id.clone(), failure(&error))),
        }
    }
    // One that is built on another goes after it, and was spawned after it.
    if changes.iter().any(|change| change.workspace.record.built_on.is_some()) {
        changes.sort_by_key(|change| change.agent().runs.first().map(|run| run.queued_at));
    }
    if let Some(first) = changes.first() {
        let (user, gate) = (first.workspace.user().clone(), Gate::new(&first.workspace, shell));
        let mut queue = Queue { changes, outcomes, user, gate, options, strictness };
        let ended = queue.run();
        outcomes = queue.outcomes;
        if let Err(error) = ended {
            outcomes.extend(queue.changes.iter().map(|change| (change.agent().id.clone(), failure(&error))));
        }
    }
    agents.iter().map(|agent| outcomes.remove(&agent.id).unwrap_or(Landing::AlreadyApplied)).collect()
}

pub(super) struct Queue<'a> {
    /// Those that have no outcome yet.
    pub changes: Vec<Change>,
    pub outcomes: BTreeMap<AgentId, Landing>,
    pub user: Git,
    pub gate: Gate<'a>,
    pub options: &'a ApplyOptions,
    pub strictness: Strictness,
}

/// A change that has passed the gate.
pub(super) struct Passed {
    pub index: usize,
    pub proof: Proof,
    /// On the files that were checked.
    pub candidate: Candidate,
    pub commit: Option<Pair>,
}

/// Changes that turn out not to land after all, by their index.
pub(super) type Held = Vec<(usize, Obstacle)>;

/// A change's index, its workspace as it is now stored, and what it wrote.
pub(super) type Written = (usize, Workspace, Candidate);

impl Queue<'_> {
    fn run(&mut self) -> Result<()> {
        let (target, user, began) = (&self.options.target, self.user.clone(), Instant::now());
        let has_check = self.changes.iter().any(|change| change.agent().spec.check.is_some());
        if has_check && self.strictness == Strictness::Merged || *target != Target::Files {
            self.gate.take_turn()?;
        }
        // Each round lands all that is left, or holds some back, or finds that the user has committed meanwhile.
        while !self.changes.is_empty() {
            let base = match target {
                Target::Files => candidate::users_files(&user)?,
                _ => commit::check_possible(&user, target).and_then(|()| Snapshot::of_commit(&user, "HEAD"))?,
            };
            (self.gate.has_run, self.gate.ignored, self.gate.base) =
                (false, base.ignored.clone(), Some(base.commits.clone()));
            let (passed, held) = self.judge(&base)?;
            match self.land(&base, passed)? {
                Ok(landed) => {
                    self.hold(held);
                    self.finish(landed, self.gate.has_run || began.elapsed() > MOMENT);
                }
                Err(late) => self.hold(late),
            }
            self.changes.retain(|change| !self.outcomes.contains_key(&change.agent().id));
        }
        Ok(())
    }

    fn judge(&mut self, base: &Snapshot) -> Result<(Vec<Passed>, Held)> {
        let mut judge = Judge::new(&self.user, &mut self.changes, &mut self.gate, base, &self.options.target);
        let (landing, held) =
            judge.decide(self.strictness == Strictness::Merged, self.strictness != Strictness::Nothing)?;
        let passed =
            landing.into_iter().map(|(index, candidate, proof)| Passed { index, proof, candidate, commit: None });
        Ok((passed.collect(), held))
    }

    fn hold(&mut self, held: Held) {
        for (index, obstacle) in held {
            let workspace = &mut self.changes[index].workspace;
            if let Some(current) =
                workspace.record.current.as_mut().filter(|current| current.state != ChangesState::Applied)
            {
                current.held = Some(obstacle.clone());
            }
            let landing = workspace.save().map_or_else(|error| failure(&error), |()| Landing::Held(obstacle));
            self.outcomes.insert(workspace.agent.id.clone(), landing);
        }
    }
}
