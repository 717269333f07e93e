//! Staying with a supervisor for longer than one request, also across its death.

use super::output;
use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::{Actor, Agent, AgentId};
use crate::protocol::request::{self, Numbered, Request};
use crate::protocol::{AgentView, Frame, Settled, VERSION};
use crate::store;
use anyhow::{Result, bail};

/// As a shell reports a program that Ctrl-C has ended.
pub const INTERRUPTED: u8 = 130;
/// More new supervisors than this without a word from any, and the next would die too.
pub const ATTEMPTS: usize = 5;

pub const KEEPS_ENDING: &str = "The supervisor keeps ending. `offshoot doctor --report` shows its log.";

/// A connection on which `request` has been sent. A supervisor is started if there is none.
pub async fn open(home: &Home, parent: &str, request: Request) -> Result<Client> {
    loop {
        if let Some(mut client) = Client::connect(home, parent).await? {
            client.send(&Numbered { id: 1, request }).await?;
            return Ok(client);
        }
        Client::call(home, parent, request::Hello { version: VERSION }).await?;
    }
}

/// Returns the agent once it has no run or landing under way. Its result stays undelivered.
pub async fn settled(
    home: &Home,
    parent: &str,
    id: &AgentId,
    mut on_progress: impl FnMut(&AgentView),
) -> Result<Agent> {
    let mut silent = 0;
    while silent < ATTEMPTS {
        silent += 1;
        let mut client = open(home, parent, request::Join { agent: id.to_owned() }.into()).await?;
        while let Some(frame) = client.next().await? {
            silent = 0;
            match frame {
                Frame::Agent(view) => on_progress(&view),
                Frame::Reply { reply, .. } => return Ok(with_changes(serde_json::from_str(reply.get())?)),
                Frame::Error { message, .. } => bail!(message),
                Frame::Warning(warning) => output::complain(&warning),
                _ => {}
            }
        }
    }
    bail!(KEEPS_ENDING)
}

pub fn with_changes(Settled { record, folder }: Settled) -> Agent {
    store::with_changes(Agent { folder, ..record })
}

/// As `settled`, but stops the run if `interrupt` comes first.
pub async fn settled_or_stopped(
    home: &Home,
    parent: &str,
    id: &AgentId,
    interrupt: impl Future,
    on_progress: impl FnMut(&AgentView),
) -> Result<Agent> {
    let mut settling = std::pin::pin!(settled(home, parent, id, on_progress));
    tokio::select! {
        agent = &mut settling => agent,
        _ = interrupt => {
            let stop = Client::call(home, parent, request::Stop { target: Some(id.to_string()), by: Actor::Terminal });
            Ok(tokio::try_join!(settling, stop)?.0)
        }
    }
}

/// For results that have been printed.
pub async fn acknowledge(home: &Home, agent: &Agent) -> Result<()> {
    let runs: Vec<_> = agent.runs.iter().filter(|run| run.is_undelivered()).map(|run| run.id.clone()).collect();
    if runs.is_empty() { Ok(()) } else { Client::call(home, &agent.parent, request::Acknowledge { runs }).await }
}

/// Resolves at the first Ctrl-C from now on. A second one ends this program without waiting for anything.
pub fn ctrl_c() -> impl Future<Output = ()> {
    let (pressed, first) = tokio::sync::oneshot::channel();
    tokio::spawn(async {
        if tokio::signal::ctrl_c().await.is_ok() && pressed.send(()).is_ok() && tokio::signal::ctrl_c().await.is_ok() {
            std::process::exit(INTERRUPTED.into());
        }
    });
    async {
        // Where no handler can be set, Ctrl-C ends the program as a kill does.
        if first.await.is_err() {
            std::future::pending().await
        }
    }
}
