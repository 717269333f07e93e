//! What follows a landing. None of it takes the landing back.

use super::queue::{Queue, Written, in_parallel};
use crate::model::{Applied, Landing, LandingNote, Target};
use crate::workspace::git::{TOP, checkout, snapshot};
use crate::workspace::remove::{self, OtherCommits};
use crate::workspace::{Workspace, capture};
use anyhow::Result;
use std::path::Path;

/// Windows limits the length of a command.
const BRANCHES_IN_A_CALL: usize = 100;

impl Queue<'_> {
    /// Removes worktrees, and says what there is to say.
    pub(super) fn finish(&mut self, landed: Vec<Written>, took_a_while: bool) {
        let user = self.user.uncancellable();
        let (mut shared, branch) = (Vec::new(), checkout::branch_of(&user).unwrap_or_default());
        if self.options.target == Target::Files {
            shared.extend(
                checkout::open_operation(&user).ok().flatten().map(|name| LandingNote::DuringOperation(name.into())),
            );
        }
        let with_uncaptured = landed.into_iter().map(|one| (self.changes[one.0].uncaptured.take(), one));
        let (with_uncaptured, changes) = (with_uncaptured.collect::<Vec<_>>(), &self.changes);
        let mut finished = in_parallel(with_uncaptured, |(uncaptured, (index, mut workspace, written))| {
            let (change, mut notes) = (&changes[index], shared.clone());
            let (record, set) = (&change.workspace.record, &change.set);
            if notes.is_empty() && record.started_at > 0 && record.started_on != branch {
                notes.push(LandingNote::OtherBranch { started_on: record.started_on.clone(), now_on: branch.clone() });
            }
            notes.extend((!change.left_out.is_empty()).then(|| LandingNote::LeftOut(change.left_out.clone())));
            notes.extend((!set.side_work.is_empty()).then(|| LandingNote::SideWork(set.side_work.clone())));
            let stays = match record.waiting() {
                Some(_) if !set.stranded.is_empty() => Some(LandingNote::Stranded(set.stranded.clone())),
                Some(_) if took_a_while => edited_meanwhile(&mut workspace),
                _ => None,
            };
            workspace.worktree.user = user.clone();
            let (remarks, is_spent) = match stays {
                None if record.waiting().is_some() => {
                    remove::all_but_branch(&workspace, uncaptured, OtherCommits::KeepTheBranch)
                }
                stays => (Vec::from_iter(stays), false),
            };
            notes.extend(remarks);
            let Applied { commit, proof, .. } = workspace.record.applied.clone().unwrap_or_default();
            let files = if commit.is_some() {
                set.paths().filter(|path| !change.left_out.contains(path)).cloned().collect()
            } else {
                written.changed_files()
            };
            (workspace, is_spent, Landing::Applied { files, commit, proof, notes })
        });
        let mut spent: Vec<_> = finished.iter_mut().filter(|(_, is_spent, _)| *is_spent).collect();
        for some in spent.chunks_mut(BRANCHES_IN_A_CALL) {
            let failures = remove::spent_branches(&some.iter().map(|(workspace, ..)| workspace).collect::<Vec<_>>());
            for ((.., landing), failure) in some.iter_mut().zip(failures) {
                if let Landing::Applied { notes, .. } = landing {
                    notes.extend(failure);
                }
            }
        }
        for (workspace, _, mut landing) in finished {
            if let Landing::Applied { commit: Some(_), notes, .. } = &mut landing
                && self.options.target == Target::Commit
            {
                let ran = self.user.settings().and_then(|settings| self.user.run_hook(&settings, "post-commit", &[]));
                notes.extend(
                    ran.unwrap_or_else(|error| Some(format!("{error:#}")))
                        .map(|output| LandingNote::PostCommitFailed { output }),
                );
            }
            self.outcomes.insert(workspace.agent.id, landing);
        }
    }
}

fn edited_meanwhile(workspace: &mut Workspace) -> Option<LandingNote> {
    let mut is_edited = || -> Result<bool> {
        if !workspace.worktree.exists() {
            return Ok(false);
        }
        let status = snapshot::status(&workspace.worktree.git())?;
        if status.is_dirty || status.head.as_ref() != workspace.record.starts.get(Path::new(TOP)) {
            capture::update(workspace)?;
        }
        Ok(workspace.record.waiting().is_some_and(|set| !set.files.is_empty()))
    };
    match is_edited() {
        Ok(is_edited) => is_edited.then_some(LandingNote::EditedMeanwhile),
        Err(error) => Some(LandingNote::NotRemoved { error: format!("{error:#}") }),
    }
}
