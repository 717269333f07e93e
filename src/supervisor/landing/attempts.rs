//! Only one attempt at a task lands. The others are then stopped and discarded, by the requests that a user would make.

use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::{Actor, Agent, Attempt, LandAction, Landing, RunId};
use crate::os::job::Job;
use crate::protocol::{LandTarget, Landed, Runtime, request};
use crate::store;
use anyhow::{Result, bail};

/// The queue refuses an attempt whose rival has landed before.
pub fn ensure_no_rivals(agents: &[Agent]) -> Result<()> {
    for (at, agent) in agents.iter().enumerate().filter(|(_, agent)| agent.attempt.is_some()) {
        if let Some(rival) = agents[..at].iter().find(|other| other.is_rival_of(agent)) {
            bail!("Nothing was applied: {} and {} are attempts at one task. Choose one.", rival.name, agent.name);
        }
    }
    Ok(())
}

pub fn winners(landed: &[(Agent, Landing)]) -> Vec<Agent> {
    let has_won = |(agent, landing): &&(Agent, Landing)| {
        agent.attempt.is_some() && matches!(landing, Landing::Applied { .. } | Landing::AlreadyApplied)
    };
    landed.iter().filter(has_won).map(|(agent, _)| agent.clone()).collect()
}

/// Adds what came of that to the reply.
pub async fn discard_the_others(home: Home, winners: Vec<Agent>, runtime: Runtime, mut reply: Landed) -> Landed {
    for winner in winners {
        let said = match discard_rivals(&home, &winner, runtime.clone()).await {
            Ok(None) => continue,
            Ok(Some(text)) => format!("\n{text}"),
            Err(error) => format!("\nThe other attempts could not be discarded: {error:#}"),
        };
        reply.agents.iter_mut().filter(|one| one.id == winner.id).for_each(|one| one.message += &said);
        reply.text += &said;
    }
    reply
}

async fn read_rivals(winner: &Agent) -> Result<Vec<Agent>> {
    let winner = winner.clone();
    Job::default().run(move |_| rivals(&winner)).await
}

fn rivals(winner: &Agent) -> Result<Vec<Agent>> {
    let read =
        |other: Attempt| store::read_record(&winner.folder.with_file_name(other.agent_id().as_str())).transpose();
    winner.attempt.iter().flat_map(Attempt::others).filter_map(read).collect()
}

async fn discard_rivals(home: &Home, winner: &Agent, runtime: Runtime) -> Result<Option<String>> {
    let parent = &winner.parent;
    let by = Actor::Terminal;
    // Those that still wait for a slot go first, or each stop would start the next.
    for rival in read_rivals(winner).await?.into_iter().rev().filter(Agent::is_active) {
        Client::call(home, parent, request::Stop { target: Some(rival.id.to_string()), by }).await?;
        // That it was stopped is no result to wait for.
        Client::call(home, parent, request::Acknowledge { runs: vec![rival.run().id.clone()] }).await?;
    }
    let waiting = read_rivals(winner).await?.into_iter().filter(Agent::has_waiting_changes);
    let targets: Vec<_> =
        waiting.map(|rival| LandTarget { agent: rival.id.to_string(), parent: None, if_due: None }).collect();
    if targets.is_empty() {
        return Ok(None);
    }
    let discard = request::Land {
        targets,
        action: LandAction::Discard,
        force: false,
        options: None,
        by,
        tools: Vec::new(),
        run: RunId::random(),
        anchor: None,
        runtime,
        trust: None,
    };
    Ok(Some(Client::call(home, parent, discard).await?.text))
}
