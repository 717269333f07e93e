//! `offshoot check`: judges an agent's changes as they are now, whatever was said of them before.

use super::candidate;
use super::join::Allowed;
use crate::change::ledger::{Event, Hold};
use crate::change::verdict::CommandsId;
use crate::model::{Agent, Landing, Obstacle, Refusal, Staged};
use crate::os::job::Job;
use crate::workspace::check::checker::Checker;
use crate::workspace::check::copies::Selection;
use crate::workspace::check::own::{self, Judged, Occasion};
use crate::workspace::check::shell::Shell;
use crate::workspace::sight::Sight;
use crate::workspace::{Workspace, capture, piece};
use anyhow::{Result, ensure};

pub fn recheck(agent: &Agent, shell: &dyn Shell, job: &Job) -> Result<Landing> {
    let mut workspace = Workspace::load(agent, job)?;
    ensure!(agent.spec.check.is_some(), Refusal::NoCheck(agent.name.clone()));
    let mut checker = Checker::new(&workspace, shell);
    checker.read_copies_during(Selection::of(agent, &workspace.record.starts), || capture::update(&mut workspace))?;
    if workspace.record.ledger.current_set().is_none() {
        return Ok(Landing::NoChanges);
    }
    Sight::of(workspace.user()).confirm(&mut workspace)?;
    let held = workspace.record.ledger.hold().map(|hold| hold.obstacle.clone());
    let Judged { mut check, trees, .. } = own::judge(&mut workspace, &mut checker, Occasion::Request)?;
    workspace.record.ledger.apply(Event::Released);
    if !check.passed {
        own::explain_failure(&workspace, &mut checker, &mut check)?;
        let left_out = workspace.record.ledger.left_out();
        own::amend(&mut workspace, &trees, &left_out, &check);
    } else if let Some(obstacle) = fails_together_still(&workspace, held, &mut checker)? {
        let hold = Hold::in_files(obstacle.clone(), CommandsId::of(agent));
        workspace.record.ledger.apply(Event::Held(hold));
        workspace.save()?;
        return Ok(Landing::Held(obstacle));
    }
    workspace.save()?;
    Ok(Landing::Checked(check))
}

/// A pass of its own files does not show that they now work with the user's.
fn fails_together_still(
    workspace: &Workspace,
    held: Option<Obstacle>,
    checker: &mut Checker,
) -> Result<Option<Obstacle>> {
    let Some(Obstacle::FailsTogether { agent, applied_since, .. }) = held else { return Ok(None) };
    let user = workspace.user();
    let base = candidate::users_files(user)?.commits;
    let waiting = piece::waiting(user, &workspace.record.ledger)?;
    let Ok(merged) = candidate::joined(user, &base, &waiting, Allowed { code: true, ..Allowed::PROSE })? else {
        return Ok(None);
    };
    let check = checker.verdict(&Staged { base, files: merged.files }, &workspace.agent)?.verdict.check();
    Ok((!check.passed).then_some(Obstacle::FailsTogether { agent, applied_since, check, is_unchecked_alone: false }))
}
