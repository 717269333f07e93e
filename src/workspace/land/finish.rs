//! What follows a landing. None of it takes the landing back.

use super::queue::{Queue, Written, in_parallel};
use crate::model::{Applied, Landing, LandingNote, Target};
use crate::workspace::git::{Git, TOP, checkout, snapshot};
use crate::workspace::remove::{self, OtherCommits};
use crate::workspace::worktree::trash::Uncaptured;
use crate::workspace::{Workspace, capture};
use anyhow::Result;
use std::path::Path;

impl Queue<'_> {
    /// Removes worktrees, and says what there is to say.
    pub(super) fn finish(&mut self, landed: Vec<Written>, took_a_while: bool) {
        let user = Git::new(&self.user.folder, self.user.git_folder.clone(), &self.user.job.uncancellable());
        let (mut shared, branch) = (Vec::new(), checkout::branch_of(&user).unwrap_or_default());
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
            if notes.is_empty() && record.started_at > 0 && record.started_on != branch {
                notes.push(LandingNote::OtherBranch { started_on: record.started_on.clone(), now_on: branch.clone() });
            }
            notes.extend((!change.left_out.is_empty()).then(|| LandingNote::LeftOut(change.left_out.clone())));
            notes.extend((!set.side_work.is_empty()).then(|| LandingNote::SideWork(set.side_work.clone())));
            notes.extend(match record.waiting() {
                Some(_) if !set.stranded.is_empty() => vec![LandingNote::Stranded(set.stranded.clone())],
                Some(_) if took_a_while => remove_unless_edited(&mut workspace, uncaptured),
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

fn remove_unless_edited(workspace: &mut Workspace, uncaptured: Option<Uncaptured>) -> Vec<LandingNote> {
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
        Ok(false) => remove::all(workspace, uncaptured, OtherCommits::KeepTheBranch),
        Ok(true) => vec![LandingNote::EditedMeanwhile],
        Err(error) => vec![LandingNote::NotRemoved { error: format!("{error:#}") }],
    }
}
