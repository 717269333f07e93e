use super::{agents, output};
use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::Actor;
use crate::protocol::request;
use anyhow::Result;
use std::collections::BTreeSet;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// A name or id
    agent: Option<String>,
    /// Every run, in every folder
    #[arg(long)]
    all: bool,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let agents = agents::stored(home)?;
    let stops: BTreeSet<_> = match args.agent {
        Some(target) => [agents::find(agents, &target).map(|agent| (agent.parent, Some(agent.id)))?].into(),
        None => agents.into_iter().filter(|agent| agent.is_active()).map(|agent| (agent.parent, None)).collect(),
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
