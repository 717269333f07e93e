//! Takes one step of a landing with repairs, by the requests that a user would make. So each waits its turn, and
//! passes every guard and limit, as theirs would.

use super::stored::Terms;
use crate::change::repairs::{Errand, Event, SeenAgent, SeenEnd, Step};
use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::{Actor, Agent, AgentAddress, ChangesState, LandAction, ParentKind, RunId};
use crate::protocol::request::{self, Numbered};
use crate::protocol::{Frame, LandOutcome, LandResult, LandTarget, Landed, Runtime, Settled};
use crate::store;
use crate::wording::{cause, repairs};
use anyhow::{Context, Result, bail};
use tokio::sync::{mpsc, oneshot};

/// What a step is taken with.
pub struct Means {
    pub home: Home,
    /// The parent whose supervisor has the landing.
    pub parent: String,
    pub terms: Terms,
    pub runtime: Runtime,
    pub progress: mpsc::UnboundedSender<String>,
    /// When this resolves, a landing is cancelled, and a look is given up.
    pub interrupt: oneshot::Receiver<()>,
}

impl Means {
    /// There is no event if a look was given up.
    pub async fn take(mut self, step: Step) -> Option<Event> {
        let taken = match step {
            Step::Look { agent, run } => tokio::select! {
                sight = look(&self.home, &agent, run.as_ref()) => sight,
                _ = &mut self.interrupt => return None,
            },
            Step::Land { agent } => self.land(&agent).await,
            Step::SendBack { agent, run, errand: Errand::Resolve } => self.resolve(&agent, run).await,
            Step::SendBack { agent, run, errand: Errand::GoOn } => self.send_on(&agent, run).await,
            Step::Stop { agent, run } => stop(&self.home, &agent, &run).await,
        };
        Some(taken.unwrap_or_else(|error| Event::Refused(format!("{error:#}"))))
    }

    /// Makes a `Land` request of this supervisor, and passes its progress on.
    pub async fn ask(&mut self, request: request::Land) -> Result<Landed> {
        const ENDING: &str = "The supervisor is ending. Try again";
        let mut client = Client::connect(&self.home, &self.parent).await?.context(ENDING)?;
        client.send(&Numbered { id: 1, request: request.into() }).await?;
        let mut is_cancelled = false;
        loop {
            tokio::select! {
                frame = client.next() => match frame?.context(ENDING)? {
                    Frame::Reply { id: 1, reply } => return Ok(serde_json::from_str(reply.get())?),
                    Frame::Error { message, .. } => bail!(message),
                    Frame::Progress { text, .. } => drop(self.progress.send(text)),
                    _ => {}
                },
                _ = &mut self.interrupt, if !is_cancelled => {
                    is_cancelled = true;
                    client.send(&Numbered { id: 2, request: request::Cancel { request: 1 }.into() }).await?;
                }
            }
        }
    }

    fn request(&self, agent: &AgentAddress, action: LandAction, run: RunId) -> request::Land {
        let Terms { options, by, tools, anchor, trust } = self.terms.clone();
        let parent = Some(agent.parent.clone()).filter(|parent| *parent != self.parent);
        let targets = vec![LandTarget { agent: agent.id.to_string(), parent, if_due: None }];
        let options = options.filter(|_| action == LandAction::Apply);
        let runtime = self.runtime.clone();
        request::Land { targets, action, force: false, options, by, tools, run, anchor, runtime, trust }
    }

    async fn land(&mut self, agent: &AgentAddress) -> Result<Event> {
        let mut landed = self.ask(self.request(agent, LandAction::Apply, RunId::random())).await?;
        Ok(Event::Landed(Box::new(landed.agents.pop().context(landed.text)?)))
    }

    async fn resolve(&mut self, agent: &AgentAddress, run: RunId) -> Result<Event> {
        let landed = self.ask(self.request(agent, LandAction::Resolve, run)).await?;
        Ok(match landed.agents.first() {
            _ if landed.outcome != LandOutcome::Done => Event::Refused(landed.text),
            Some(only) if only.result != LandResult::Resolving => Event::NothingToRepair,
            // The reply to a repeated request names no agent.
            _ => Event::SentBack,
        })
    }

    async fn send_on(&self, agent: &AgentAddress, run: RunId) -> Result<Event> {
        let is_own = agent.parent == self.parent;
        let send = request::Send {
            run,
            target: agent.id.to_string(),
            message: repairs::GO_ON.into(),
            by: if is_own { self.terms.by } else { Actor::Terminal },
            anchor: self.terms.anchor.clone().filter(|_| is_own),
            runtime: self.runtime.clone(),
            trust: self.terms.trust.filter(|_| is_own),
            model: None,
            cost_usd: None,
        };
        Client::call(&self.home, &agent.parent, send).await.map(|_| Event::SentBack)
    }
}

async fn stop(home: &Home, agent: &AgentAddress, run: &RunId) -> Result<Event> {
    Client::call(home, &agent.parent, request::Stop { target: Some(agent.id.to_string()), by: Actor::Terminal })
        .await?;
    look(home, agent, Some(run)).await
}

async fn look(home: &Home, address: &AgentAddress, repair: Option<&RunId>) -> Result<Event> {
    let join = request::Join { agent: address.id.clone() };
    let Settled { record, folder } = Client::call(home, &address.parent, join).await?;
    let agent = tokio::task::spawn_blocking(move || store::with_changes(Agent { folder, ..record })).await?;
    let repair = agent.runs.iter().find(|run| Some(&run.id) == repair);
    // A shell has no conversation that the result could arrive in. The landing's report stands for it.
    if let Some(run) = repair.filter(|_| ParentKind::of(&address.parent) != ParentKind::Pi) {
        Client::call(home, &address.parent, request::Acknowledge { runs: vec![run.id.clone()] }).await?;
    }
    Ok(Event::Seen(SeenAgent {
        end: end_of(&agent),
        queued_at: agent.run().queued_at,
        is_discarded: agent.changes.as_ref().is_some_and(|changes| changes.state() == ChangesState::Discarded),
        marked: agent.check().map(|check| check.changed_tests.clone()).unwrap_or_default(),
        cost: repair.map_or(0.0, |run| run.usage.cost.total),
        duration: repair.map_or(0, |run| run.duration(0)),
    }))
}

fn end_of(agent: &Agent) -> SeenEnd {
    let run = agent.run();
    let words = || run.end.as_ref().and_then(|end| cause::describe(agent, end, None)).unwrap_or_default();
    match (run.cause(), run.question()) {
        (Some(cause), _) if cause.is_requested() => SeenEnd::Stopped,
        (Some(cause), _) if cause.is_limit() => SeenEnd::AtLimit(words()),
        (Some(_), _) => SeenEnd::Unfinished(words()),
        (None, Some(question)) => SeenEnd::Asked(question.to_owned()),
        (None, None) if run.has_failed() => SeenEnd::Unfinished(repairs::CHECK_FAILS.into()),
        (None, None) => SeenEnd::Done,
    }
}
