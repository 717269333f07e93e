//! Letting work in. A request is first planned into a record without changing anything; the supervisor stores
//! that record and only then feeds it back as `Input::Accept`. So a full disk refuses the request cleanly.

use super::process::{FollowUp, Phase, Process};
use super::{ClientId, Effect, Parent};
use crate::model::{Actor, Agent, AgentId, Message, Note, Run, RunLimits, Slots, Status, short_item_id};
use crate::protocol::Env;
use crate::wording::{receipt, text};
use anyhow::{Result, anyhow, bail, ensure};
use std::sync::Arc;

const MAX_NAME: usize = 100;
const MAX_MESSAGE_BYTES: usize = 1024 * 1024;
const MAX_QUEUE: usize = 1000;
const MAX_UNREAD: usize = 64;
const TASK_BYTES: usize = 1000;

/// A message, with what a run that it starts would need.
pub struct Submission {
    pub message: Message,
    pub anchor: Option<String>,
    pub limits: RunLimits,
}

/// The run that this message starts.
pub(super) fn new_run(message: &Message, anchors: Vec<String>, limits: RunLimits) -> Run {
    Run {
        id: message.id.as_str().into(),
        task: text::clip(&message.text, TASK_BYTES),
        by: message.by,
        anchors,
        limits,
        queued_at: message.at,
        ..Run::default()
    }
}

/// The run that this message starts in an agent that has run before.
pub(super) fn next_run(message: &Message, anchors: Vec<String>, limits: RunLimits) -> Run {
    let mut run = new_run(message, anchors, limits);
    if message.by != Actor::Model {
        run.notes.push(Note::UserResumed { message: quote(message) });
    }
    run
}

/// A message's start, for a note.
pub(super) fn quote(message: &Message) -> String {
    text::one_line(&message.text, 300)
}

/// The name without its optional leading slash.
pub fn check_name(name: &str) -> Result<&str> {
    let name = bare(name);
    let allowed = |character: char| character.is_alphanumeric() || "_-/".contains(character);
    ensure!(
        !name.is_empty() && name.chars().count() <= MAX_NAME && name.chars().all(allowed),
        "\"{}\" is not a valid name. Use 1 to {MAX_NAME} letters, digits, _, - and /.",
        text::one_line(name, MAX_NAME)
    );
    Ok(name)
}

pub fn check_message(message: &str) -> Result<()> {
    ensure!(!message.trim().is_empty(), "The message is empty. Say what the agent should do.");
    ensure!(
        message.len() <= MAX_MESSAGE_BYTES,
        "The message has {} bytes; the limit is 1 MiB. Put the material in a file and name the file.",
        message.len()
    );
    Ok(())
}

fn bare(target: &str) -> &str {
    target.trim().trim_start_matches('/')
}

impl Parent {
    /// Finds an agent by name or id. The model does not see private forks.
    pub fn find(&self, target: &str, by: Actor) -> Result<&Agent> {
        let target = bare(target);
        let visible = || self.agents().filter(|agent| by != Actor::Model || !agent.spec.is_private());
        let by_id = || visible().find(|agent| agent.short_id() == target || agent.id.as_str() == target);
        visible().find(|agent| agent.name == target).or_else(by_id).ok_or_else(|| {
            let names = text::choices(visible().map(|agent| &agent.name));
            let elsewhere = match by {
                Actor::Model => " Only the user can act on an agent of another session or a shell, in /subagents.",
                _ => "",
            };
            anyhow!(
                "This session has no agent \"{}\". Its agents: {names}.{elsewhere}",
                text::one_line(target, MAX_NAME)
            )
        })
    }

    /// The agent that has already accepted this request.
    pub fn accepted(&self, request: &str) -> Option<&Agent> {
        let took = |run: &Run| run.id.as_str() == request || run.steers.iter().any(|steer| steer == request);
        self.agents().find(|agent| agent.runs.iter().any(took))
    }

    /// `wanted`, or that with the first number that makes it unique. Among very many, the agent's id is quicker to find.
    pub fn free_name(&self, wanted: &str, id: &AgentId) -> String {
        let numbered = (2..100).map(|number| format!("{wanted}-{number}"));
        let free = std::iter::once(wanted.to_owned()).chain(numbered).find(|name| !self.is_taken(name));
        free.unwrap_or_else(|| format!("{wanted}-{}", short_item_id(id)))
    }

    fn is_taken(&self, name: &str) -> bool {
        self.unloaded.has_name(name) || self.agents().any(|agent| agent.name == name)
    }

    pub fn plan_spawn(&self, client: ClientId, mut agent: Agent, submission: Submission) -> Result<Agent> {
        self.check_accepts_work(client)?;
        if self.is_taken(&agent.name) {
            bail!(receipt::name_taken(&agent.name, submission.message.by.into()));
        }
        self.check_queue()?;
        let Submission { message, anchor, limits } = submission;
        let mut run = new_run(&message, anchor.into_iter().collect(), limits);
        if message.by != Actor::Model {
            run.notes.push(Note::UserStarted { task: quote(&message) });
        }
        (agent.runs, agent.unread) = (vec![run], vec![message]);
        Ok(agent)
    }

    pub fn plan_message(&self, client: ClientId, id: &AgentId, submission: Submission) -> Result<Agent> {
        self.check_accepts_work(client)?;
        let Submission { message, anchor, limits } = submission;
        let mut agent = self.agent(id).clone();
        super::occupation::check_not_taken_over(&agent)?;
        if agent.is_active() {
            if agent.unread.len() >= MAX_UNREAD {
                bail!("{} has {MAX_UNREAD} unread messages, which is the limit. Wait, or stop it.", agent.name);
            }
            let run = agent.run_mut();
            run.steers.push(message.id.clone());
            if !run.anchors.is_empty() {
                run.anchors.extend(anchor);
            }
        } else {
            self.check_queue()?;
            // A terminal is on no branch, so the result goes where the last one went.
            let anchors =
                if message.by == Actor::Terminal { agent.run().anchors.clone() } else { anchor.into_iter().collect() };
            agent.runs.push(next_run(&message, anchors, limits));
        }
        agent.unread.push(message);
        Ok(agent)
    }

    fn check_queue(&self) -> Result<()> {
        ensure!(self.queue.len() < MAX_QUEUE, "{MAX_QUEUE} runs are queued, which is the limit. Wait for results.");
        Ok(())
    }

    pub(super) fn accept(&mut self, client: ClientId, agent: Agent, slots: Slots, shell_env: Option<Arc<Env>>) {
        self.slots = slots;
        self.take_control(client);
        let id: AgentId = agent.id.clone();
        let (index, latest) = (agent.runs.len() - 1, agent.unread.last().cloned().unwrap_or_default());
        if let Some(env) = shell_env {
            self.shell_envs.entry(id.clone()).or_default().insert(latest.id.clone(), env);
        }
        let steers = self.agents.insert(id.clone(), agent).is_some_and(|before| before.is_active());
        match self.occupied.process_mut(&id).filter(|process| process.run == index) {
            Some(Process { phase: Phase::Ending { follow_up, .. }, .. }) => *follow_up = FollowUp::Always,
            Some(_) => self.effects.push(Effect::Prompt(id.clone(), latest)),
            // A kept side answer comes with its run ended.
            None if steers || !self.agents[&id].is_active() => {}
            None => self.queue.push_back(id.clone()),
        }
        self.changed.insert(id);
    }

    /// Whether one more fork or fresh agent could start now, beside `reserved` others.
    pub fn has_room(&self, is_fork: bool, reserved: usize, slots: Slots) -> bool {
        let alike = |id: &&AgentId| self.agent(id).spec.fork.is_some() == is_fork;
        self.occupied.running().chain(&self.queue).filter(alike).count() + reserved < slots.of(is_fork)
    }

    /// If the agent's run has to wait for other runs to end, the limit that it waits under. A process that is
    /// only being cleaned up frees its slot in a moment, and does not count.
    pub fn queued_under(&self, id: &AgentId) -> Option<usize> {
        let is_fork = self.agent(id).spec.fork.is_some();
        let alike = |other: &&AgentId| self.agent(other).spec.fork.is_some() == is_fork;
        let running =
            self.occupied.running().filter(alike).filter(|id| self.agent(id).run().status() == Status::Running);
        let ahead = self.queue.iter().filter(alike).position(|queued| queued == id)?;
        Some(self.slots.of(is_fork)).filter(|&limit| running.count() + ahead >= limit)
    }
}

impl Slots {
    pub(super) fn of(self, forks: bool) -> usize {
        if forks { self.forks } else { self.agents }
    }
}
