//! One supervisor does a whole landing. Agents of other parents are reserved for it at their own supervisors, for as
//! long as its connection to each of those lasts.

use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::{Activity, Actor, Agent, AgentId, LandAction};
use crate::os::job::Job;
use crate::protocol::request::{self, Numbered};
use crate::protocol::{Frame, Settled, VERSION};
use crate::state::{Input, Ticket};
use crate::store;
use crate::supervisor::Supervisor;
use anyhow::{Result, bail};
use tokio::task::JoinSet;

/// The agents are free again once `watchers` is dropped. The job is cancelled if their supervisor wants them back.
pub async fn reserve(
    home: &Home,
    parent: &str,
    targets: Vec<AgentId>,
    action: LandAction,
    job: &Job,
    watchers: &mut JoinSet<()>,
) -> Result<Vec<Agent>> {
    let mut client = loop {
        match Client::connect(home, parent).await? {
            Some(client) => break client,
            None => Client::call(home, parent, request::Hello { version: VERSION }).await?,
        }
    };
    client.send(&Numbered { id: 1, request: request::Reserve { targets, action }.into() }).await?;
    let reserved: Vec<Settled> = loop {
        match client.next().await? {
            Some(Frame::Reply { reply, .. }) => break serde_json::from_str(reply.get())?,
            Some(Frame::Error { message, .. }) => bail!(message),
            Some(_) => {}
            None => bail!("The supervisor of another session was just ending. Try again"),
        }
    };
    let job = job.clone();
    watchers.spawn(async move {
        while matches!(client.next().await, Ok(Some(frame)) if !matches!(frame, Frame::Bye(()))) {}
        job.cancel();
        // They stay reserved until the landing has ended.
        std::future::pending::<()>().await;
    });
    Ok(reserved.into_iter().map(|Settled { record, folder }| Agent { folder, ..record }).collect())
}

impl Supervisor {
    pub fn reserve(
        &mut self,
        ticket: Ticket,
        request::Reserve { targets, action }: request::Reserve,
    ) -> Result<Vec<Settled>> {
        let agents = targets
            .iter()
            .map(|target| self.state.find(target, Actor::Terminal).cloned())
            .collect::<Result<Vec<_>>>()?;
        let ids: Vec<AgentId> = agents.iter().map(|agent| agent.id.clone()).collect();
        self.step(Input::BeginLanding { ticket, agents: ids.clone(), action, by: Actor::Terminal })?;
        for agent in ids.iter().cloned() {
            self.feed(Input::LandingProgress { agent, activity: Some(Activity::Landing) });
        }
        self.landings.reservations.insert(ticket, ids);
        Ok(agents.into_iter().map(|record| Settled { folder: record.folder.clone(), record }).collect())
    }

    /// Asks for the agents back, or takes them once their borrower has gone.
    pub(super) fn end_reservation(&mut self, ticket: Ticket) {
        if self.connections.contains_key(&ticket.client) {
            return self.send(ticket.client, Frame::Bye(()));
        }
        let ids = self.landings.reservations.remove(&ticket).unwrap_or_default();
        let agents: Vec<_> = ids.iter().map(|id| self.state.agent(id).clone()).collect();
        let read = |agent: Agent| Input::Landed {
            changes: store::workspace::stored_standing(&agent).unwrap_or(agent.changes),
            agent: agent.id,
        };
        self.in_thread(
            move || Vec::from_iter(agents.into_iter().map(read)),
            |this, inputs| inputs.into_iter().for_each(|input| this.feed(input)),
        );
    }
}
