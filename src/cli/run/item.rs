//! Starts or resumes one item of a batch. The ids of its agent and runs are derived, so that may be repeated.

use super::order::RunOrder;
use crate::ipc::client::Client;
use crate::launch::name_from;
use crate::model::{self, Actor, Agent, AgentId, derived_id};
use crate::protocol::{Caller, ModelSwitch, request};
use crate::state::check_message;
use crate::store::{self, batch::Batch};
use crate::wording::text;
use anyhow::{Context, Result};

const GO_ON: &str = "Your last run ended before the task was done. Go on from where you were, without repeating \
    what is done, and end with your whole answer.";

pub struct Item {
    pub id: AgentId,
    pub text: String,
    /// By this command.
    pub starts: u32,
}

pub fn why_not_resumable(agent: &Agent) -> String {
    match store::check_memory(agent) {
        Err(error) => format!("{error:#} After `offshoot rm {}`, this command starts it anew.", agent.short_id()),
        Ok(()) => format!("{} is taken over. Close its Pi, and run this command again.", agent.name),
    }
}

impl Item {
    fn task(&self, batch: &Batch) -> String {
        match &batch.definition.task {
            task if task.contains("{}") => task.replace("{}", &self.text),
            task => format!("{task}\n\n{}", self.text),
        }
    }

    /// Returns the receipt's notes.
    pub async fn start(&self, order: &RunOrder, batch: &Batch, caller: Caller) -> Result<Vec<String>> {
        batch.check_is_stored()?;
        let message = self.task(batch);
        check_message(&message).with_context(|| format!("Cannot start {}", text::one_line(&self.text, 80)))?;
        let file_name = self.text.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = format!("{}/{}", batch.name, name_from(file_name, "item"));
        let item = model::Item { batch: batch.name.clone(), text: self.text.clone() };
        let spawn = order.spawn(caller, &self.id, name, message, Some(item));
        Ok(Client::call(&order.home, &batch.parent, spawn).await?.notes)
    }

    /// Goes on in the same conversation, so that what was paid for is kept.
    pub async fn resume(&self, order: &RunOrder, batch: &Batch, caller: Caller, agent: &Agent) -> Result<()> {
        // A task that the agent never read is still waiting for it.
        let message = if agent.unread.is_empty() {
            format!("{GO_ON} The task:\n\n{}", self.task(batch))
        } else {
            "Go on.".into()
        };
        let send = request::Send {
            run: derived_id(&[&self.id, &agent.runs.len().to_string()]).into(),
            target: self.id.to_string(),
            message,
            by: Actor::Terminal,
            anchor: None,
            trust: Some(caller.trust),
            runtime: caller.runtime.clone(),
            model: order.args.model.first().cloned().map(|name| ModelSwitch { name, caller }),
            cost_usd: order.args.max_cost,
        };
        Client::call(&order.home, &batch.parent, send).await.map(drop)
    }
}
