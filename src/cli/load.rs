//! `offshoot load`: tells a starting session what it needs, and then tidies storage while Pi goes on.

use super::output::answer;
use crate::home::{Home, config::Config};
use crate::ipc::address::{endpoint, supervisor_listens};
use crate::launch::catalog::Catalog;
use crate::model::Agent;
use crate::os::sweep;
use crate::os::wall_clock;
use crate::protocol::Loaded;
use crate::store::{Stored, lease::Lease, retention};
use crate::wording::note;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;

pub async fn run(home: &Home, parent: &str, project: Option<&Path>) {
    let mut warnings: Vec<_> = home.prepare().err().iter().map(|error| format!("{error:#}")).collect();
    let config = Config::read(home).map_err(|error| warnings.push(format!("{error:#}"))).ok();
    let fallback = Config::salvage(home);
    let settings = config.as_ref().unwrap_or(&fallback);
    let catalog = Catalog::read(home, settings, project);
    let stored = Stored::of_parent(&settings.storage(home), parent)
        .unwrap_or_else(|error| Stored { agents: Vec::new(), warnings: vec![format!("{error:#}")] });
    answer(Ok(Loaded {
        template_list: catalog.list(),
        warnings: [warnings, settings.warnings.clone(), catalog.warnings, stored.warnings].concat(),
        activity: settings.activity,
        viewer: settings.viewer,
        outstanding: stored.agents.iter().any(Agent::is_outstanding) || endpoint(home, parent).is_some(),
    }));
    // Without the user's own retentionDays, nothing is removed.
    if let Some(config) = config
        && let Err(error) = tidy(home, &config, parent).await
    {
        answer::<()>(Err(&error.context("Old agents could not be removed")));
    }
}

async fn tidy(home: &Home, config: &Config, own_parent: &str) -> Result<()> {
    let (storage, days, now) = (config.storage(home), config.retention_days(), wall_clock());
    let is_expired = |agent: &&Agent| retention::is_expired(agent, days, now);
    let all = Stored::of_all(&storage)?.agents;
    let parents: BTreeSet<_> = all.iter().map(|agent| &agent.parent).collect();
    let with_expired: BTreeSet<_> = all.iter().filter(is_expired).map(|agent| &agent.parent).collect();
    // Only an address that was left behind proves a dead supervisor: a record that says "running" may belong to
    // another agent folder with the same storage. This session's own leftovers are for its supervisor.
    let has_address = |parent: &str| parent != own_parent && endpoint(home, parent).is_some();
    let untidy = parents.into_iter().filter(|parent| with_expired.contains(parent) || has_address(parent));
    let mut outcome = Ok(());
    // In a copy of an agent folder the lease is free, while the original's supervisor still answers.
    for parent in untidy.filter(|parent| !supervisor_listens(home, parent)) {
        // Under the lease nothing can be resumed.
        let Some(lease) = Lease::acquire(home, parent)? else { continue };
        let agents = Stored::of_parent(&storage, parent)?.agents;
        if lease.clear_predecessor(home, parent)? {
            let leftovers = sweep::sweep(agents.iter().map(|agent| agent.id.clone()).collect(), None).await;
            outcome =
                outcome.and(leftovers.map_or(Ok(()), |leftovers| Err(anyhow::anyhow!(note::leftovers(&leftovers)))));
        }
        for agent in agents.iter().filter(is_expired) {
            outcome = outcome.and(retention::remove(agent));
        }
    }
    outcome.and(retention::remove_handovers(&home.btw(), days, now))
}
