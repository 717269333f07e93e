//! Takes the changes of one checkout through candidate, check and target. `state/bisection.rs` decides which land.

use super::candidate::{self, Candidate};
use super::change::Change;
use super::gate::{Gate, Shell};
use super::judge::Judge;
use super::staging::Direction;
use super::{commit, files, message};
use crate::model::{
    Agent, Applied, ApplyOptions, ChangesState, LandedCommit, Landing, LandingNote, Obstacle, Pair, Proof, Target,
};
use crate::os::job::{Cancelled, Job};
use crate::os::wall_clock;
use crate::workspace::Workspace;
use crate::workspace::git::checkout::{self, Snapshot};
use crate::workspace::git::{Git, TOP};
use crate::workspace::journal::{self, branch_move::BranchMove};
use crate::workspace::remove::{self, OtherCommits};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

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
fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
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
    let read = |agent| Change::read(agent, options, head.as_deref(), job).unwrap_or_else(|error| Err(failure(&error)));
    let (mut changes, mut outcomes) = (Vec::new(), BTreeMap::new());
    for (agent, read) in agents.iter().zip(in_parallel(agents.iter().collect(), read)) {
        match read {
            Ok(change) => changes.push(change),
            Err(landing) => drop(outcomes.insert(agent.id.clone(), landing)),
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

struct Queue<'a> {
    /// Those that have no outcome yet.
    changes: Vec<Change>,
    outcomes: BTreeMap<String, Landing>,
    user: Git,
    gate: Gate<'a>,
    options: &'a ApplyOptions,
    strictness: Strictness,
}

/// A change that has passed the gate.
struct Passed {
    index: usize,
    proof: Proof,
    /// On the files that were checked.
    candidate: Candidate,
    commit: Option<Pair>,
}

/// Changes that turn out not to land after all, by their index.
type Held = Vec<(usize, Obstacle)>;

impl Queue<'_> {
    fn run(&mut self) -> Result<()> {
        let (target, user) = (&self.options.target, self.user.clone());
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
            (self.gate.has_run, self.gate.ignored) = (false, base.ignored.clone());
            let (passed, held) = self.judge(&base)?;
            match self.land(&base, passed)? {
                Ok(landed) => {
                    self.hold(held);
                    self.finish(&base, landed);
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

    /// Writes all of them, or none. Returns each one's index, its workspace as it is now stored, and what was written.
    #[expect(clippy::type_complexity)]
    fn land(
        &mut self,
        base: &Snapshot,
        mut passed: Vec<Passed>,
    ) -> Result<Result<Vec<(usize, Workspace, Candidate)>, Held>> {
        if passed.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let target = &self.options.target;
        if *target != Target::Files
            && let Err(held) = self.commit(base, &mut passed)?
        {
            return Ok(Err(held));
        }
        let (user, mut is_fresh) = (&self.user, !self.gate.has_run && *target == Target::Files);
        loop {
            let latest = journal::wait_until_whole(user)?;
            let now = if is_fresh || matches!(target, Target::Branch(_)) {
                base.clone()
            } else {
                journal::while_whole(user, || base.again(user))?
            };
            if *target == Target::Commit && (&now.head, &now.branch) != (&base.head, &base.branch) {
                return Ok(Err(Held::new()));
            }
            let mut landings = match self.merge_onto(base, &now, &passed)? {
                Ok(landings) => landings,
                Err(held) => return Ok(Err(held)),
            };
            let written = match self.branch_move(base, &passed)? {
                Ok(branch) => files::write(&mut landings, Direction::Apply, branch)?,
                Err(obstacle) => Err(obstacle),
            };
            let Err(obstacle) = written else {
                let indices = passed.iter().map(|one| one.index);
                return Ok(Ok(indices
                    .zip(landings)
                    .map(|(index, (workspace, written))| (index, workspace, written))
                    .collect()));
            };
            // Another landing may have written the same files, without a check and so outside the queue.
            if std::mem::take(&mut is_fresh) || journal::wait_until_whole(user)? != latest {
                continue;
            }
            return Ok(Err(blame(
                obstacle,
                passed.iter().zip(&landings).map(|(one, (_, written))| (one.index, written)),
            )));
        }
    }

    /// Makes a commit of each, on top of one another.
    fn commit(&mut self, base: &Snapshot, passed: &mut [Passed]) -> Result<Result<(), Held>> {
        let branch = if let Target::Branch(name) = &self.options.target { Some(name) } else { base.branch.as_ref() };
        let (mut files, top) = (base.commits.clone(), Path::new(TOP));
        for one in passed.iter_mut() {
            let (change, parent) = (&self.changes[one.index], files[top].clone());
            let merged = match candidate::merge(&self.user, &files, &change.pairs, Direction::Apply)? {
                Ok(merged) if merged.changed_files().is_empty() => continue,
                Ok(merged) => merged,
                Err(obstacle) => return Ok(Err(vec![(one.index, obstacle)])),
            };
            let message = self.options.message.clone().map_or_else(|| message::proposed(change.agent()), Ok)?;
            let made = commit::make(
                &mut self.gate,
                &self.user,
                change.agent(),
                (&parent, &merged.files),
                branch.map(|name| &**name),
                &message,
            )?;
            match made {
                Ok(tip) => files.insert(top.into(), one.commit.insert(Pair { base: parent, tip }).tip.clone()),
                Err(obstacle) => return Ok(Err(vec![(one.index, obstacle)])),
            };
        }
        // A hook may have changed the files, as a formatter does.
        for one in passed
            .iter()
            .filter(|one| matches!(one.proof, Proof::Passed { .. }) && self.strictness == Strictness::Merged)
        {
            let check = self.gate.verdict(&files, self.changes[one.index].agent())?;
            if !check.passed {
                let output = format!(
                    "It changed the files, and they no longer pass. {}",
                    crate::wording::check::describe(&check)
                );
                return Ok(Err(vec![(one.index, Obstacle::HookRefused { hook: "pre-commit".into(), output })]));
            }
        }
        let commits = passed
            .iter()
            .filter_map(|one| Some((&self.changes[one.index].workspace, one.commit.as_ref()?.tip.as_str())));
        Workspace::pin_all(&self.user, commits).map(Ok)
    }

    /// What each writes to the user's files as they are `now`, and the record that it then has.
    fn merge_onto(
        &self,
        base: &Snapshot,
        now: &Snapshot,
        passed: &[Passed],
    ) -> Result<Result<Vec<(Workspace, Candidate)>, Held>> {
        let (target, mut files, mut landings) = (&self.options.target, now.commits.clone(), Vec::new());
        let uncovered = if *target == Target::Files {
            checkout::differences(&self.user, &base.commits, &now.commits)?
        } else {
            Vec::new()
        };
        let at = wall_clock();
        let first_commit = passed.iter().position(|one| one.commit.is_some());
        for (position, one) in passed.iter().enumerate() {
            let change = &self.changes[one.index];
            let merged = match target {
                Target::Files if now.commits == base.commits => Ok(one.candidate.clone()),
                Target::Files => candidate::merge(&self.user, &files, &change.pairs, Direction::Apply)?,
                Target::Commit => {
                    let pairs = one.commit.iter().map(|pair| (TOP.into(), pair.clone())).collect();
                    candidate::merge(&self.user, &files, &pairs, Direction::Apply)?
                }
                Target::Branch(_) => Ok(Candidate::default()),
            };
            let written = match merged {
                Ok(written) => written,
                Err(obstacle) => return Ok(Err(vec![(one.index, obstacle)])),
            };
            let proof = match one.proof.clone() {
                Proof::Passed { check, .. } => Proof::Passed { check, uncovered: uncovered.clone() },
                other => other,
            };
            let made_branch = *target != Target::Commit && first_commit == Some(position);
            let commit =
                one.commit.clone().map(|pair| LandedCommit { branch: self.branch_ref(base), pair, made_branch });
            let left_out = change.left_out.clone();
            let applied = Applied { set: None, files: written.pairs.clone(), left_out, commit, proof, at, position };
            files.extend(written.files.clone());
            landings.push((as_applied(change, applied), written));
        }
        Ok(Ok(landings))
    }

    fn branch_ref(&self, base: &Snapshot) -> String {
        let name = if let Target::Branch(name) = &self.options.target { Some(name) } else { base.branch.as_ref() };
        name.map_or("HEAD".into(), |name| format!("refs/heads/{name}"))
    }

    fn branch_move(&self, base: &Snapshot, passed: &[Passed]) -> Result<Result<Option<BranchMove>, Obstacle>> {
        let Some(last) = passed.iter().rev().find_map(|one| one.commit.as_ref()) else { return Ok(Ok(None)) };
        let mut moved = BranchMove {
            branch: self.branch_ref(base),
            from: None,
            to: Some(last.tip.clone()),
            is_undo: false,
            index: None,
        };
        if self.options.target == Target::Commit {
            let all = Pair { base: base.top().into(), tip: last.tip.clone() };
            match commit::index_change(&self.user, &all)? {
                Ok(index) => (moved.from, moved.index) = (Some(all.base), Some(index)),
                Err(obstacle) => return Ok(Err(obstacle)),
            }
        }
        Ok(Ok(Some(moved)))
    }

    /// After the writing: removes worktrees, and says what there is to say. Nothing here takes the landing back.
    fn finish(&mut self, base: &Snapshot, landed: Vec<(usize, Workspace, Candidate)>) {
        let user = Git::new(&self.user.folder, self.user.git_folder.clone(), &self.user.job.uncancellable());
        let mut shared = Vec::new();
        if self.options.target == Target::Files {
            shared.extend(
                checkout::open_operation(&user).ok().flatten().map(|name| LandingNote::DuringOperation(name.into())),
            );
        }
        let with_leftovers = landed
            .into_iter()
            .map(|(index, workspace, written)| (self.changes[index].uncaptured.take(), index, workspace, written));
        let (with_leftovers, changes) = (with_leftovers.collect::<Vec<_>>(), &self.changes);
        let finished = in_parallel(with_leftovers, |(uncaptured, index, mut workspace, written)| {
            let (change, mut notes) = (&changes[index], shared.clone());
            workspace.worktree.user = user.clone();
            let (record, set) = (&change.workspace.record, &change.set);
            if notes.is_empty() && record.started_at > 0 && record.started_on != base.branch {
                notes.push(LandingNote::OtherBranch {
                    started_on: record.started_on.clone(),
                    now_on: base.branch.clone(),
                });
            }
            notes.extend((!change.left_out.is_empty()).then(|| LandingNote::LeftOut(change.left_out.clone())));
            notes.extend((!set.side_work.is_empty()).then(|| LandingNote::SideWork(set.side_work.clone())));
            notes.extend(match record.waiting() {
                Some(_) if !set.stranded.is_empty() => vec![LandingNote::Stranded(set.stranded.clone())],
                Some(_) => remove::all(&workspace, uncaptured, OtherCommits::KeepTheBranch),
                None => Vec::new(),
            });
            let Applied { commit, proof, .. } = workspace.record.applied.unwrap_or_default();
            let files = if commit.is_some() {
                set.paths().filter(|path| !change.left_out.contains(path)).cloned().collect()
            } else {
                written.changed_files()
            };
            (workspace.agent.id, Landing::Applied { files, commit, proof, notes })
        });
        for (id, mut landing) in finished {
            if let Landing::Applied { commit: Some(_), notes, .. } = &mut landing
                && self.options.target == Target::Commit
            {
                let ran = self.user.settings().and_then(|settings| self.user.run_hook(&settings, "post-commit", &[]));
                notes.extend(
                    ran.unwrap_or_else(|error| Some(format!("{error:#}")))
                        .map(|output| LandingNote::PostCommitFailed { output }),
                );
            }
            self.outcomes.insert(id, landing);
        }
    }
}

fn as_applied(change: &Change, mut applied: Applied) -> Workspace {
    let mut workspace = change.workspace.clone();
    let record = &mut workspace.record;
    applied.set = record.current.as_ref().map(|current| current.set);
    match record.state() {
        // If the worktree stays, only what follows is new.
        Some(ChangesState::Waiting) => record.starts.extend(change.set.heads.clone()),
        // It is being committed, and an undo takes it out of the files too.
        Some(ChangesState::Applied) => {
            applied.files = record.applied.take().map_or(applied.files, |earlier| earlier.files)
        }
        _ => {}
    }
    record.set_state(ChangesState::Applied, applied.at);
    (record.applied, record.round) = (Some(applied), record.round + 1);
    workspace
}

/// Gives an obstacle to those changes that touch its files, or to all if none does.
fn blame<'a>(obstacle: Obstacle, landings: impl Iterator<Item = (usize, &'a Candidate)> + Clone) -> Held {
    let files: &[PathBuf] = match &obstacle {
        Obstacle::InTheWay(files) | Obstacle::Unseen(files) | Obstacle::Staged(files) => files,
        _ => &[],
    };
    let is_related = |own: &PathBuf| files.iter().any(|file| file.starts_with(own) || own.starts_with(file));
    let touches = |(_, written): &(usize, &Candidate)| written.changed_files().iter().any(is_related);
    let is_known = landings.clone().any(|one| touches(&one));
    landings.filter(|one| !is_known || touches(one)).map(|(index, _)| (index, obstacle.clone())).collect()
}
