//! Writes the changes that have passed the gate to their target.

use super::candidate::{self, Candidate};
use super::change::Change;
use super::queue::{Held, Passed, Queue, Strictness, Written};
use super::staging::Direction;
use super::{commit, files, message};
use crate::model::{Applied, ChangesState, Check, LandedCommit, Obstacle, Pair, Proof, Target};
use crate::os::wall_clock;
use crate::workspace::Workspace;
use crate::workspace::git::TOP;
use crate::workspace::git::checkout::{self, Snapshot};
use crate::workspace::journal::{self, branch_move::BranchMove};
use anyhow::Result;
use std::path::{Path, PathBuf};

impl Queue<'_> {
    /// Writes all of them, or none.
    pub(super) fn land(&mut self, base: &Snapshot, mut passed: Vec<Passed>) -> Result<Result<Vec<Written>, Held>> {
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
        let (mut files, top, mut changed_by_hook) = (base.commits.clone(), Path::new(TOP), None);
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
            if changed_by_hook.is_none() && !checkout::differences(&self.user, &merged.files, &files)?.is_empty() {
                changed_by_hook = Some(one.index);
            }
        }
        // As a formatter does. What passed before is then not what is committed.
        if let Some(culprit) = changed_by_hook {
            for one in passed.iter_mut().filter(|one| matches!(one.proof, Proof::Passed { .. })) {
                if self.strictness != Strictness::Merged {
                    one.proof = Proof::Skipped;
                } else if let check @ Check { passed: false, .. } =
                    self.gate.verdict(&files, self.changes[one.index].agent())?
                {
                    let output = format!(
                        "It changed the files, and they no longer pass. {}",
                        crate::wording::check::describe(&check)
                    );
                    return Ok(Err(vec![(culprit, Obstacle::HookRefused { hook: "pre-commit".into(), output })]));
                }
            }
        }
        let commits =
            passed.iter().filter_map(|one| Some((&self.changes[one.index].workspace, &one.commit.as_ref()?.tip)));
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
            let all = Pair { base: base.top().clone(), tip: last.tip.clone() };
            match commit::index_change(&self.user, &all)? {
                Ok(index) => (moved.from, moved.index) = (Some(all.base), Some(index)),
                Err(obstacle) => return Ok(Err(obstacle)),
            }
        }
        Ok(Ok(Some(moved)))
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
