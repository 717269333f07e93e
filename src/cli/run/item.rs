//! One item of a batch, from whatever the store says of it to its outcome. Every step may be repeated, by this
//! command after a crash or by a second one at the same time, since the ids of its agent and runs are derived.

use super::order::Order;
use crate::cli::outcome::{Outcome, Verdict};
use crate::cli::{follow, output};
use crate::ipc::client::Client;
use crate::launch::name_from;
use crate::model::{self, Actor, Agent, AgentId, Cause, derived_id};
use crate::protocol::{Caller, ModelSwitch, request};
use crate::state::check_message;
use crate::store::{self, batch::Batch};
use crate::wording::text;
use anyhow::{Context, Result, anyhow};
use std::cell::{Cell, RefCell};
use tokio::sync::{OnceCell, watch};

const GO_ON: &str = "Your last run ended before the task was done. Go on from where you were, without repeating \
    what is done, and end with your whole answer.";

/// What the items of one command share.
pub struct Shared {
    pub order: Order,
    pub batch: Batch,
    /// Asked for when the first item has to start, so that printing a finished batch needs no Pi.
    pub caller: OnceCell<Result<Caller, String>>,
    pub is_stopped: watch::Sender<bool>,
    /// By the whole batch, in earlier commands too.
    pub spent: Cell<f64>,
    /// What the first receipt says besides that it started. The others would say much the same.
    pub receipt_notes: RefCell<Option<Vec<String>>>,
}

pub struct Item {
    pub id: AgentId,
    pub text: String,
    pub stored: Option<Agent>,
}

/// Its run ended with a process that it shared with the other items.
fn was_in_a_crash(agent: &Agent) -> bool {
    matches!(agent.run().cause(), Some(Cause::SupervisorDied | Cause::ChildDied { shared: true, .. }))
}

/// Its run was broken off from outside, and did not fail by itself.
fn was_cut_off(agent: &Agent) -> bool {
    was_in_a_crash(agent) || matches!(agent.run().cause(), Some(Cause::StoppedByUser | Cause::SupervisorTerminated))
}

/// Why a resume would be refused. That fails this item, and must not hold up the others.
fn hindrance(agent: &Agent) -> Option<String> {
    if agent.taken_over_at.is_some() {
        return Some(format!("{} is taken over. Close its Pi, and run this command again.", agent.name));
    }
    let error = store::check_memory(agent).err()?;
    Some(format!("{error:#} After `offshoot rm {}`, this command starts it anew.", agent.short_id()))
}

impl Item {
    fn lacks_outcome(&self, retry_failed: bool) -> bool {
        let is_to_go_on = |agent| was_cut_off(agent) || retry_failed && Verdict::of(agent.run()) == Verdict::Failed;
        self.stored.as_ref().is_none_or(is_to_go_on)
    }

    /// Whether it needs a new run, and so money.
    pub fn has_to_start(&self, retry_failed: bool) -> bool {
        self.lacks_outcome(retry_failed) && self.stored.as_ref().and_then(hindrance).is_none()
    }

    pub fn is_running(&self) -> bool {
        self.stored.as_ref().is_some_and(Agent::is_active)
    }

    /// `None` if the batch was stopped before it could start.
    pub async fn finish(self, shared: &Shared) -> Result<Option<Outcome>> {
        let Order { home, args, .. } = &shared.order;
        let mut agent = match &self.stored {
            Some(agent) if agent.is_active() => Some(self.join(shared, Some(agent)).await?),
            stored => stored.clone(),
        };
        // Only once after a crash, since this item may be what causes it.
        for is_due in [self.lacks_outcome(args.retry_failed), false] {
            if !is_due && !agent.as_ref().is_some_and(was_in_a_crash) {
                break;
            }
            if let Some(hindrance) = agent.as_ref().and_then(hindrance) {
                output::complain(&hindrance);
                break;
            }
            let caller = shared.caller().await?;
            if *shared.is_stopped.borrow() {
                return Ok(None);
            }
            match &agent {
                Some(agent) => self.resume(shared, caller, agent).await?,
                None => self.start(shared, caller).await?,
            }
            agent = Some(self.join(shared, agent.as_ref()).await?);
        }
        let Some(agent) = agent else { return Ok(None) };
        Ok(Some(if args.apply { Outcome::applying(home, agent).await? } else { Outcome::of(agent) }))
    }

    fn task(&self, shared: &Shared) -> String {
        match &shared.batch.definition.task {
            task if task.contains("{}") => task.replace("{}", &self.text),
            task => format!("{task}\n\n{}", self.text),
        }
    }

    async fn start(&self, shared: &Shared, caller: Caller) -> Result<()> {
        let Shared { order, batch, .. } = shared;
        batch.check_is_stored()?;
        let message = self.task(shared);
        check_message(&message).with_context(|| format!("Cannot start {}", text::one_line(&self.text, 80)))?;
        let file_name = self.text.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = format!("{}/{}", batch.name, name_from(file_name, "item"));
        let spawn = order.spawn(
            caller,
            &self.id,
            name,
            message,
            Some(model::Item { batch: batch.name.clone(), text: self.text.clone() }),
        );
        let receipt = Client::call(&order.home, &batch.parent, spawn).await?;
        let notes = receipt.text.lines().skip(1).map(|note| format!("{}: {note}", text::one_line(&self.text, 200)));
        shared.receipt_notes.borrow_mut().get_or_insert_with(|| notes.collect());
        Ok(())
    }

    /// Goes on in the same conversation, so that what was paid for is kept.
    async fn resume(&self, shared: &Shared, caller: Caller, agent: &Agent) -> Result<()> {
        // A task that the agent never read is still waiting for it.
        let message = if agent.unread.is_empty() {
            format!("{GO_ON} The task:\n\n{}", self.task(shared))
        } else {
            "Go on.".into()
        };
        let send = request::Send {
            run: derived_id(&[&self.id, &agent.runs.len().to_string()]),
            target: self.id.clone(),
            message,
            by: Actor::Terminal,
            anchor: None,
            trust: Some(caller.trust),
            runtime: caller.runtime.clone(),
            model: shared.order.args.model.clone().map(|name| ModelSwitch { name, caller }),
            cost_usd: shared.order.args.max_cost,
        };
        Client::call(&shared.order.home, &shared.batch.parent, send).await.map(drop)
    }

    /// Adds to the batch's cost what the agent spends beyond its record `before`.
    async fn join(&self, shared: &Shared, before: Option<&Agent>) -> Result<Agent> {
        let mut counted = before.map_or(0.0, Agent::cost);
        let ended_runs = before.iter().flat_map(|agent| &agent.runs).filter(|run| run.end.is_some());
        let earlier: f64 = ended_runs.map(|run| run.usage.cost.total).sum();
        let mut count =
            |total: f64| shared.spent.update(|spent| spent + total - std::mem::replace(&mut counted, total));
        let mut is_stopped = shared.is_stopped.subscribe();
        let stop = async { drop(is_stopped.wait_for(|is_stopped| *is_stopped).await) };
        let (home, parent) = (&shared.order.home, &shared.batch.parent);
        let agent =
            follow::settled_or_stopped(home, parent, &self.id, stop, |view| count(earlier + view.usage.cost.total))
                .await?;
        count(agent.cost());
        Ok(agent)
    }
}

impl Shared {
    async fn caller(&self) -> Result<Caller> {
        let describe = || async { self.order.caller().await.map_err(|error| format!("{error:#}")) };
        self.caller.get_or_init(describe).await.clone().map_err(|error| anyhow!(error))
    }
}
