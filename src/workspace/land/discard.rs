//! Removes an agent's worktree and branch. Its changes can still be applied.

use crate::change::ledger::Event;
use crate::model::{Agent, Landing, LandingNote, Refusal};
use crate::os::job::Job;
use crate::os::wall_clock;
use crate::workspace::remove::{self, OtherCommits};
use crate::workspace::sight::Sight;
use crate::workspace::{Workspace, branch, capture, journal};
use anyhow::{Result, bail};

/// `force` is for a worktree with work that no commit holds.
pub fn discard(agent: &Agent, force: bool, job: &Job) -> Result<Landing> {
    let mut workspace = Workspace::load(agent, job)?;
    if let Some(visitors) = workspace.worktree.recent_visitors()? {
        bail!(Refusal::WorktreeInUse(visitors));
    }
    // Half of an apply that was killed would otherwise stay in the user's files.
    journal::wait_until_whole(workspace.user())?;
    let uncaptured = match capture::before_removal(&mut workspace) {
        Ok(uncaptured) => uncaptured,
        Err(_) if force => job.go_on().map(|()| None)?,
        Err(error) => {
            job.go_on()?;
            bail!(Refusal::Unreadable(format!("{error:#}")))
        }
    };
    Sight::of(workspace.user()).confirm(&mut workspace)?;
    let has_worktree = workspace.worktree.exists();
    let waiting = workspace.record.ledger.waiting().cloned();
    if waiting.is_none() && !has_worktree && branch::tip(&workspace)?.is_none() {
        return Ok(Landing::NoChanges);
    }
    let set = waiting.unwrap_or_default();
    if !set.stranded.is_empty() && has_worktree && !force {
        return Ok(Landing::Stranded(set.stranded));
    }
    let record = &mut workspace.record;
    record.ledger.apply(Event::Discarded { at: wall_clock() });
    record.round += 1;
    record.is_uncaptured = false;
    record.incoming.clear();
    workspace.save()?;
    let mut notes = remove::all(&workspace, uncaptured, OtherCommits::KeepOnlyTheUsers);
    notes.extend((!set.side_work.is_empty()).then_some(LandingNote::SideWork(set.side_work)));
    Ok(Landing::Discarded { is_recoverable: !set.pairs.is_empty(), notes })
}
