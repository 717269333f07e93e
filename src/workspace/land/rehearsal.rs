//! Takes waiting changes through the gate as an apply of them all would, and writes nothing of the user's. It takes no
//! turn at the queue and alters no ledger, so anything may happen meanwhile: its findings then no longer hold.

use super::change::Change;
use super::gate::Passed;
use super::queue::{self, Trial};
use crate::change::forecast::Rehearsal;
use crate::model::{Agent, AgentId, Forecast, Obstacle, Proof};
use crate::os::job::Job;
use crate::store;
use crate::workspace::Workspace;
use crate::workspace::check::shell::Shell;
use crate::workspace::check::storage::ChecksFolder;
use crate::workspace::sight::Sight;
use anyhow::Result;
use std::collections::BTreeMap;

/// For one or more agents of one checkout and one parent, in the order in which they would land.
pub fn rehearse(agents: &[Agent], shell: &dyn Shell, job: &Job) -> Result<()> {
    let any = Workspace::read(&agents[0], job)?;
    let Trial { files, changes, passed, entrants } = queue::try_out(&any, agents, shell)?;
    let rehearsal = Rehearsal { files, entrants, forecasts: forecasts(&changes, &passed) };
    folder_of(&any).keep_rehearsal(&any.agent.parent, &rehearsal)
}

fn folder_of(workspace: &Workspace) -> ChecksFolder {
    ChecksFolder::of(store::storage_of(&workspace.agent), &workspace.user().folder)
}

fn forecasts(changes: &[Change], passed: &[Passed]) -> BTreeMap<AgentId, Forecast> {
    let mut forecasts = BTreeMap::new();
    for change in changes {
        if let Some(Obstacle::FailsTogether { agent, .. }) = &change.hold {
            forecasts.insert(change.agent().id.clone(), Forecast::Fails { with: agent.clone() });
        }
    }
    let is_beyond_doubt = |one: &Passed| matches!(&one.proof, Proof::Passed { check, .. } if check.caveats.is_empty());
    if passed.len() > 1 && passed.iter().all(is_beyond_doubt) {
        let ids = passed.iter().map(|one| changes[one.index].agent().id.clone());
        forecasts.extend(ids.map(|id| (id, Forecast::PassTogether(passed.len()))));
    }
    forecasts
}

/// The forecasts that still hold for `waiting`, which are the changes of one checkout that wait as they were captured.
pub fn forecasts_for(waiting: &[&Workspace], sight: &Sight) -> Result<BTreeMap<AgentId, Forecast>> {
    let by_parent = BTreeMap::from_iter(waiting.iter().map(|workspace| (&workspace.agent.parent, workspace)));
    let mut forecasts = BTreeMap::new();
    for (parent, workspace) in by_parent {
        if let Some(rehearsal) = folder_of(workspace).find_rehearsal(parent)
            && rehearsal.is_about(&queue::entrants(waiting.iter().copied(), sight)?)
            && rehearsal.files == *sight.trees_of_files()?
        {
            forecasts.extend(rehearsal.forecasts);
        }
    }
    Ok(forecasts)
}
