//! Forwards one agent's events to a client that shows its transcript. Nobody else gets token deltas.

use crate::driver::{Command, Subscription};
use crate::model::AgentId;
use crate::protocol::Frame;
use crate::state::ClientId;
use crate::supervisor::Supervisor;
use crate::supervisor::connection::line;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

impl Supervisor {
    pub fn watch(&mut self, client: ClientId, agent: Option<AgentId>) {
        let agent = agent.filter(|id| self.state.agents().any(|agent| agent.id == *id));
        let Some(connection) = self.connections.get_mut(&client) else { return };
        (connection.watching, connection.viewer) = (agent.clone(), JoinSet::new());
        if let Some(agent) = agent {
            connection.viewer.spawn(forward(
                agent.clone(),
                self.children.get(&agent).cloned(),
                connection.events.clone(),
            ));
            self.show(&agent);
        }
    }

    /// Moves the agent's viewers to its new child.
    pub fn rewatch(&mut self, agent: &AgentId) {
        let viewers = self.connections.iter().filter(|(_, connection)| connection.watching.as_ref() == Some(agent));
        for client in viewers.map(|(client, _)| *client).collect::<Vec<_>>() {
            self.watch(client, Some(agent.clone()));
        }
    }
}

async fn forward(agent: AgentId, child: Option<mpsc::UnboundedSender<Command>>, client: mpsc::Sender<String>) {
    // A failed send means that the connection is closing, which ends this task.
    let send = async |frame: Frame| drop(client.send(line(&frame)).await);
    loop {
        let (ask, subscription) = oneshot::channel();
        child.as_ref().map(|child| child.send(Command::Watch(ask)));
        let Ok(Subscription { replay, mut events }) = subscription.await else { break };
        send(Frame::Resync { agent: agent.clone(), events: replay }).await;
        // After a lag, or an event that was too large to keep, start over.
        while let Ok(Some(event)) = events.recv().await {
            send(Frame::Event { agent: agent.clone(), event: (*event).to_owned() }).await;
        }
    }
    send(Frame::Resync { agent, events: Vec::new() }).await;
}
