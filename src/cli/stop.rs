use super::agents::{self, Named};
use super::output;
use crate::home::Home;
use crate::ipc::address::endpoint;
use crate::ipc::client::Client;
use crate::model::{Actor, Agent};
use crate::protocol::request;
use anyhow::Result;
use std::collections::BTreeSet;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// The name or id of an agent or a batch
    agent: Option<String>,
    /// Every run, in every project
    #[arg(long)]
    all: bool,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let stops: BTreeSet<_> = match args.agent.map(|target| agents::look_up(home, &target)).transpose()? {
        Some(Named::Agent(agent)) => [(agent.parent, Some(agent.id.to_string()))].into(),
        Some(Named::Batch(batch)) => [(batch.parent, None)].into(),
        None => {
            let sessions = agents::stored(home)?.into_iter().filter(Agent::is_active).map(|agent| agent.parent);
            let batches = agents::batches(home)?.into_iter().map(|batch| batch.parent);
            let under_way = batches.filter(|parent| endpoint(home, parent).is_some());
            sessions.chain(under_way).map(|parent| (parent, None)).collect()
        }
    };
    if stops.is_empty() {
        return output::print("No agent is running.");
    }
    // Every session is tried before anything is printed, so that neither a failure nor a closed pipe spares one.
    let mut replies = Vec::new();
    for (parent, target) in stops {
        replies.push(Client::call(home, &parent, request::Stop { target, by: Actor::Terminal }).await);
    }
    replies.sort_by_key(Result::is_err);
    replies.into_iter().try_for_each(|reply| output::print(reply?.text))
}
