//! `offshoot load`: tells a starting session what it needs, and then tidies storage while Pi goes on.

use super::output::answer;
use crate::home::{Home, config::Config};
use crate::ipc::address::endpoint;
use crate::launch::catalog::Catalog;
use crate::model::{Agent, parent_key};
use crate::protocol::Loaded;
use crate::store::Stored;
use crate::supervisor::repairs;
use crate::wording::news;
use std::path::Path;

pub async fn run(home: &Home, parent: &str, project: Option<&Path>) {
    let mut warnings: Vec<_> = home.prepare().err().iter().map(|error| format!("{error:#}")).collect();
    let config = Config::read(home).map_err(|error| warnings.push(format!("{error:#}"))).ok();
    let fallback = Config::salvage(home);
    let settings = config.as_ref().unwrap_or(&fallback);
    let catalog = Catalog::read(home, settings, project);
    let stored = Stored::of_parent(&settings.storage(home), parent)
        .unwrap_or_else(|error| Stored { agents: Vec::new(), warnings: vec![format!("{error:#}")] });
    let needs_supervisor = |agent: &Agent| agent.is_outstanding() || agent.taken_over_at.is_some();
    let has_repairs = repairs::stored::exist(&settings.storage(home).join(parent_key(parent)));
    answer(Ok(Loaded {
        template_list: catalog.list(),
        warnings: [warnings, settings.warnings.clone(), catalog.warnings, stored.warnings].concat(),
        activity: settings.activity,
        viewer: settings.viewer,
        notify: settings.notify.unwrap_or(true),
        news: stored.agents.iter().filter_map(news::of).collect(),
        outstanding: stored.agents.iter().any(needs_supervisor) || has_repairs || endpoint(home, parent).is_some(),
    }));
    // Without the user's own retentionDays, nothing is removed.
    if let Some(config) = config
        && let Err(error) = crate::supervisor::tidy::run(home, &config, parent).await
    {
        answer::<()>(Err(&error));
    }
}
