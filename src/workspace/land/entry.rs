//! Enters a change's landing in a copy of its record. The journal stores that copy together with the user's files.

use super::change::Change;
use crate::change::ledger::{Event, Part, Paths};
use crate::model::{ByRepository, Proof, Target};
use crate::workspace::{Workspace, piece};
use anyhow::Result;

/// `part` says where the change has gone, and with what difference. This adds which of its files those are.
pub fn landed(change: &Change, mut part: Part) -> Result<Workspace> {
    let mut workspace = change.workspace.clone();
    let user = change.workspace.user();
    part.paths.clone_from(&change.paths);
    part.left_out.clone_from(&change.excluded);
    if part.brought.is_empty() {
        part.brought = change.set.pairs.clone();
    }
    let mut events = Vec::new();
    let mut rest = None;
    if let Some(applied) = change.applied.as_ref().filter(|_| part.target == Target::Commit) {
        // The commit now holds what the files had, so taking it back takes all of that out.
        part.files = ByRepository::new();
        events.extend(applied.parts.iter().rev().map(|&index| Event::Withdrawn { part: index, at: part.at }));
        rest = (!applied.rest.is_empty()).then(|| Part {
            paths: applied.rest_paths.clone(),
            brought: applied.rest.clone(),
            files: applied.rest.clone(),
            proof: if part.proof == Proof::NoCheck { Proof::NoCheck } else { Proof::Skipped },
            at: part.at,
            ..Part::default()
        });
    }
    if change.is_revised {
        let revised = piece::revised(user, &change.set, &change.pairs, &change.paths)?;
        let others = &change.set.file_paths() - &change.paths;
        part.paths.extend(&revised.file_paths() - &others);
        workspace.pin_set(&revised)?;
        // Its base is now what it landed on, which may have the user's uncommitted files.
        workspace.record.holds_uncommitted = true;
        events.extend((!revised.files.is_empty()).then_some(Event::Revised(revised)));
    }
    events.extend(rest.into_iter().chain([part]).map(Event::Landed));

    let was_waiting = workspace.record.ledger.waiting().is_some();
    events.into_iter().for_each(|event| workspace.record.ledger.apply(event));
    if was_waiting {
        move_start(&mut workspace, change)?;
    }
    workspace.record.round += 1;
    Ok(workspace)
}

/// If the worktree stays, only what has not landed counts as its changes.
fn move_start(workspace: &mut Workspace, change: &Change) -> Result<()> {
    let mut starts = change.set.heads.clone();
    if workspace.record.ledger.waiting().is_some() {
        let landed: Paths = &change.set.file_paths() - &change.remaining();
        let rest = piece::rest(workspace.user(), &change.set, &landed)?;
        workspace.pin_set(&rest)?;
        starts = rest.starts;
    }
    workspace.record.starts.extend(starts);
    Ok(())
}
