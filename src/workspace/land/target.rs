//! Writes the changes that have passed the gate to their target: all of them, or none.

use super::candidate::{self, Candidate};
use super::change::Change;
use super::destination::Destination;
use super::gate::Passed;
use super::join::Allowed;
use super::staging::Direction;
use super::{commit, entry, files};
use crate::change::ledger::Part;
use crate::model::{
    ByRepository, Caveat, Commits, Join, LandedCommit, Obstacle, OrObstacle, Pair, Proof, Target, Trees,
};
use crate::os::wall_clock;
use crate::workspace::Workspace;
use crate::workspace::git::checkout;
use crate::workspace::git::{Git, TOP, trees};
use crate::workspace::journal::{self, branch_move::BranchMove};
use crate::workspace::sight::top_only;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Changes that turn out not to land after all, by their place in the queue.
type Held = Vec<(usize, Obstacle)>;

pub enum Written {
    All(Vec<WrittenChange>),
    /// With no change held, the user has committed meanwhile.
    Nothing(Held),
}

pub struct WrittenChange {
    pub index: usize,
    /// As it is now stored.
    pub workspace: Workspace,
    /// What it wrote to the user's files.
    pub written: Candidate,
    /// For the last of the commits: the user's uncommitted files, which the check did not see.
    pub uncommitted: Vec<PathBuf>,
}

/// A change on its way into the target.
struct Step<'a> {
    change: &'a Change,
    passed: Passed,
    commit: Option<Pair>,
    written: Candidate,
}

impl Step<'_> {
    /// The difference that lands. Where lines were joined, the agent's own no longer fits the files.
    fn brought(&self) -> &ByRepository<Pair> {
        let candidate = &self.passed.candidate;
        if candidate.joins.is_empty() { &self.change.pairs } else { &candidate.pairs }
    }

    /// A file that was joined more than once is named with its latest lines.
    fn joins(&self) -> Vec<Join> {
        let all = self.change.joins.iter().chain(&self.passed.candidate.joins).chain(&self.written.joins);
        BTreeMap::from_iter(all.map(|join| (&join.path, join.clone()))).into_values().collect()
    }
}

/// `may_have_moved` is false if the user has had no time to edit since the base was read.
pub fn write(
    changes: &[Change],
    passed: Vec<Passed>,
    destination: &Destination,
    target: &Target,
    may_have_moved: bool,
) -> Result<Written> {
    let step =
        |passed: Passed| Step { change: &changes[passed.index], passed, commit: None, written: Candidate::default() };
    let mut steps = Vec::from_iter(passed.into_iter().map(step));
    let Some(user) = steps.first().map(|step| step.change.workspace.user()) else {
        return Ok(Written::All(Vec::new()));
    };
    if *target != Target::Files {
        make_commits(user, destination, &mut steps)?;
    }
    let writer = Writer { user, destination, target };
    match writer.attempt(&mut steps, may_have_moved)? {
        // The user was quicker than expected, so their files are read again.
        Written::Nothing(_) if !may_have_moved => writer.attempt(&mut steps, true),
        written => Ok(written),
    }
}

fn make_commits(user: &Git, destination: &Destination, steps: &mut [Step]) -> Result<()> {
    let mut parent = destination.base.top().clone();
    for step in steps.iter_mut().filter(|step| !step.passed.candidate.changed_files().is_empty()) {
        let files = &step.passed.candidate.files[Path::new(TOP)];
        let tip = commit::make(user, &parent, files, step.change.message.as_deref().unwrap_or_default())?;
        step.commit = Some(Pair { base: std::mem::replace(&mut parent, tip.clone()), tip });
    }
    Ok(())
}

struct Writer<'a> {
    user: &'a Git,
    destination: &'a Destination,
    target: &'a Target,
}

impl Writer<'_> {
    fn attempt(&self, steps: &mut [Step], reads_files_again: bool) -> Result<Written> {
        let base = &self.destination.base;
        let now = match self.target {
            Target::Files | Target::Commit if reads_files_again => {
                journal::while_whole(self.user, || base.again(self.user))?
            }
            _ => base.clone(),
        };
        if *self.target == Target::Commit && (&now.head, &now.branch) != (&base.head, &base.branch) {
            return Ok(Written::Nothing(Held::new()));
        }
        let mut files = now.commits.clone();
        for step in steps.iter_mut() {
            step.written = match self.merge_onto(&files, step, now.commits == base.commits)? {
                Ok(written) => written,
                Err(obstacle) => return Ok(Written::Nothing(vec![(step.passed.index, obstacle)])),
            };
            files.extend(step.written.files.clone());
        }
        let mut landings = self.enter(steps, &now.commits, &files)?;
        let written = match self.branch_move(steps)? {
            Ok(branch) => files::write(&mut landings, Direction::Apply, branch)?,
            Err(obstacle) => Err(obstacle),
        };
        if let Err(obstacle) = written {
            return Ok(Written::Nothing(blame(&obstacle, steps)));
        }
        let landed = |(step, (workspace, written)): (&Step, _)| WrittenChange {
            index: step.passed.index,
            workspace,
            written,
            uncommitted: Vec::new(),
        };
        let mut landed = Vec::from_iter(steps.iter().zip(landings).map(landed));
        if let Some(last) =
            steps.iter().rposition(|step| step.commit.is_some()).filter(|_| *self.target == Target::Commit)
        {
            // The landing is complete, so a failure here must not report it as failed.
            let differences = checkout::differences(self.user, &steps[last].passed.candidate.files, &files);
            landed[last].uncommitted = differences.unwrap_or_default();
        }
        Ok(Written::All(landed))
    }

    /// What the step writes to the user's `files`.
    fn merge_onto(&self, files: &Commits, step: &Step, is_unmoved: bool) -> Result<OrObstacle<Candidate>> {
        match (self.target, &step.commit) {
            (Target::Files, _) if is_unmoved => Ok(Ok(step.passed.candidate.clone())),
            // What was joined has passed the check in that form. No check follows, so only prose is joined anew.
            (Target::Files, _) => candidate::joined(self.user, files, step.brought(), Allowed::PROSE),
            (Target::Commit, Some(commit)) => self.merge_commit(files, step.change, commit),
            _ => Ok(Ok(Candidate::default())),
        }
    }

    /// Of changes that were applied before, the files lack only what is new in the commit, such as a hook's formatting.
    fn merge_commit(&self, files: &Commits, change: &Change, commit: &Pair) -> Result<OrObstacle<Candidate>> {
        let mut lacking = commit.clone();
        if let Some(applied) = &change.applied {
            match candidate::merge(self.user, &top_only(&commit.base), &applied.picked, Direction::Apply)? {
                Ok(had) => lacking.base = had.files[Path::new(TOP)].clone(),
                Err(obstacle) => return Ok(Err(obstacle)),
            }
        }
        let allowed = Allowed { prose: change.may_join.prose, ..Allowed::default() };
        let merged = candidate::joined(self.user, files, &[(TOP.into(), lacking)].into(), allowed)?;
        // Where formatting meets the user's other work, their file stays as it is.
        let is_only_formatting =
            change.applied.is_some() && change.paths.is_subset(&change.workspace.record.ledger.landed_paths());
        Ok(if is_only_formatting { merged.or(Ok(Candidate::default())) } else { merged })
    }

    /// The record of each, once the user's files have gone from `before` to `after`.
    fn enter(&self, steps: &[Step], before: &Commits, after: &Commits) -> Result<Vec<(Workspace, Candidate)>> {
        let mut uncovered = Vec::new();
        let mut trees = Trees::new();
        if *self.target == Target::Files && steps.iter().any(|step| matches!(step.passed.proof, Proof::Passed { .. })) {
            uncovered = checkout::differences(self.user, &self.destination.base.commits, before)?;
            for (path, commit) in after {
                trees.insert(path.clone(), trees::tree_id(&self.user.at(path), commit)?);
            }
        }
        let at = wall_clock();
        let first_commit = steps.iter().position(|step| step.commit.is_some());
        let mut landings = Vec::new();
        for (position, step) in steps.iter().enumerate() {
            let mut proof = step.passed.proof.clone();
            if let Proof::Passed { check, files } = &mut proof {
                check
                    .caveats
                    .extend((!uncovered.is_empty()).then(|| Caveat::EditedMeanwhile { files: uncovered.clone() }));
                files.clone_from(&trees);
            }
            let made_branch = self.destination.is_new_branch && first_commit == Some(position);
            let branch = &self.destination.branch;
            let commit = step.commit.clone().map(|pair| LandedCommit { branch: branch.clone(), pair, made_branch });
            let files: ByRepository<Pair> = step.written.pairs.clone();
            let part = Part {
                target: self.target.clone(),
                brought: step.brought().clone(),
                joins: step.joins(),
                files,
                commit,
                proof,
                copies: step.passed.copies.filter(|_| *self.target == Target::Files),
                at,
                position,
                ..Part::default()
            };
            landings.push((entry::landed(step.change, part)?, step.written.clone()));
        }
        Ok(landings)
    }

    fn branch_move(&self, steps: &[Step]) -> Result<OrObstacle<Option<BranchMove>>> {
        let Some(last) = steps.iter().rev().find_map(|step| step.commit.as_ref()) else { return Ok(Ok(None)) };
        let all = Pair { base: self.destination.base.top().clone(), tip: last.tip.clone() };
        let index = match self.target {
            Target::Commit => match commit::index_change(self.user, &all)? {
                Ok(index) => Some(index),
                Err(obstacle) => return Ok(Err(obstacle)),
            },
            _ => None,
        };
        let from = (!self.destination.is_new_branch).then_some(all.base);
        let branch = self.destination.branch.clone();
        Ok(Ok(Some(BranchMove { branch, from, to: Some(all.tip), is_undo: false, index })))
    }
}

/// Gives an obstacle to those changes that touch its files, or to all if none does.
fn blame(obstacle: &Obstacle, steps: &[Step]) -> Held {
    let files: &[PathBuf] = match obstacle {
        Obstacle::InTheWay(files) | Obstacle::Unseen(files) | Obstacle::Staged(files) => files,
        _ => &[],
    };
    let is_related = |own: &PathBuf| files.iter().any(|file| file.starts_with(own) || own.starts_with(file));
    let touches = |step: &&Step| step.written.changed_files().iter().chain(&step.change.paths).any(is_related);
    let is_known = steps.iter().any(|step| touches(&step));
    steps.iter().filter(|step| !is_known || touches(step)).map(|step| (step.passed.index, obstacle.clone())).collect()
}
