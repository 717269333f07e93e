//! `offshoot reconnect`: agents follow a repository that was moved or renamed.

use super::{agents, output};
use crate::home::Home;
use crate::ipc::client::Client;
use crate::os::job::Job;
use crate::protocol::request;
use crate::wording::text;
use crate::workspace;
use crate::workspace::git::Git;
use anyhow::{Context, Result, ensure};
use std::path::Path;

pub async fn run(home: &Home) -> Result<()> {
    let job = Job::default();
    let repository =
        Git::discover(Path::new("."), "--show-toplevel", &job).context("Run this in the repository's new place")?;
    let (here, mut all, mut names) = (Git::of_checkout(&repository, &job), agents::current(home)?, Vec::new());
    for batch in agents::batches(home)? {
        all.extend(agents::items(home, &batch)?);
    }
    for agent in all {
        if workspace::has_moved_to(&agent, &here)? {
            Client::call(home, &agent.parent, request::Reconnect { agent: agent.id, repository: repository.clone() })
                .await?;
            names.push(agent.name);
        }
    }
    ensure!(!names.is_empty(), "No agent has lost this repository. `offshoot list --all` shows where each one works");
    output::print(format!("Now in {}: {}.", repository.display(), text::choices(&names)))
}
