use super::outcome::{Layout, Outcome, RunExit};
use super::output::{self, Format};
use super::project::Project;
use super::{agents, follow};
use crate::home::Home;
use crate::model::{Agent, ParentKind};
use anyhow::Result;
use std::collections::BTreeMap;
use tokio::task::JoinSet;

#[derive(clap::Args)]
pub struct Args {
    /// Names or ids [default: this project's that are running, or were detached and not waited for]
    agents: Vec<String>,
    #[command(flatten)]
    format: Format,
}

/// A Pi's result is that Pi's to deliver.
fn is_for_a_shell(agent: &Agent) -> bool {
    ParentKind::of(&agent.parent) != ParentKind::Pi
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let mut awaited = args.agents.iter().map(|target| agents::named(home, target)).collect::<Result<Vec<_>>>()?;
    if args.agents.is_empty() {
        let project = Project::here()?;
        awaited = agents::stored(home)?;
        awaited.retain(|agent| agent.is_active() || is_for_a_shell(agent) && agent.is_outstanding());
        awaited.retain(|agent| project.holds(&agent.spec.cwd));
    }
    let awaited: BTreeMap<_, _> = awaited.into_iter().map(|agent| (agent.id.clone(), agent)).collect();
    if awaited.is_empty() {
        output::tell("Nothing to wait for.");
        return Ok(());
    }
    let layout = match awaited.len() {
        _ if args.format.json => Layout::Json,
        1 => Layout::Bare,
        _ => Layout::Headed,
    };
    let mut settling = JoinSet::new();
    for agent in awaited.into_values() {
        let home = home.clone();
        settling.spawn(async move {
            if agent.is_active() { follow::settled(&home, &agent.parent, &agent.id, |_| {}).await } else { Ok(agent) }
        });
    }
    let mut worst = RunExit::Done;
    while let Some(agent) = settling.join_next().await {
        let outcome = Outcome::of(agents::made_current(home, agent??));
        outcome.print(layout)?;
        if is_for_a_shell(&outcome.agent) {
            follow::acknowledge(home, &outcome.agent).await?;
        }
        worst = worst.max(outcome.run_exit());
    }
    worst.exit()
}
