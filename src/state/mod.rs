//! One parent's whole state as a pure value: an input and the time give effects, and `deadline` says when
//! time alone matters next. No IO, no clock.

mod admission;
mod catch_up;
mod clients;
mod clocks;
mod dialogs;
mod group;
mod landing;
mod life;
mod line;
mod occupation;
mod outcome;
mod prestart;
mod process;
mod recall;
mod removal;
mod repairs;
mod results;
mod runs;
mod signals;
mod stacking;
mod take_over;
#[cfg(test)]
mod tests;
mod view;

pub use admission::{Submission, check_message, check_name};
pub use catch_up::catch_up;
pub use line::{Line, Need};
pub use occupation::check_not_taken_over;
pub use recall::Unloaded;
pub use signals::*;
pub use stacking::check_first;
pub use view::stored_view;

use crate::model::{Activity, Agent, AgentId, Remark, RunId, Slots};
use crate::protocol::Env;
use anyhow::Result;
use occupation::{Occupation, Occupations};
use process::Process;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

/// What a supervisor finds as it starts.
#[derive(Default)]
pub struct Restored {
    pub agents: Vec<Agent>,
    pub unloaded: Unloaded,
    /// Results that the parent's session holds, although they are not stored as acknowledged.
    pub recorded: BTreeSet<RunId>,
    /// The Pi that started this supervisor, if one did.
    pub starter: Option<String>,
}

pub struct Parent {
    agents: BTreeMap<AgentId, Agent>,
    occupied: Occupations,
    unloaded: Unloaded,
    /// Each belongs to the command that feeds it, and ends with it.
    groups: BTreeMap<ClientId, group::Group>,
    life: life::Life,
    queue: VecDeque<AgentId>,
    /// The environments of the shells that sent messages to each active run, by message. They hold keys.
    shell_envs: BTreeMap<AgentId, BTreeMap<String, Arc<Env>>>,
    slots: Slots,
    clients: clients::Clients,
    claims: BTreeMap<RunId, results::Holder>,
    /// Repairs whose results are offered to nobody yet.
    withheld: BTreeSet<RunId>,
    waits: Vec<results::Wait>,
    now: Now,
    changed: BTreeSet<AgentId>,
    effects: Vec<Effect>,
}

impl Parent {
    pub fn restore(found: Restored, slots: Slots, now: Now) -> (Parent, Vec<Effect>) {
        let Restored { agents, unloaded, recorded, starter } = found;
        let taken_over = agents.iter().filter(|agent| agent.taken_over_at.is_some());
        let mut parent = Parent {
            occupied: Occupations(taken_over.map(|agent| (agent.id.clone(), Occupation::TakenOver)).collect()),
            agents: agents.into_iter().map(|agent| (agent.id.clone(), agent)).collect(),
            unloaded,
            groups: BTreeMap::new(),
            life: life::Life::Serving,
            queue: VecDeque::new(),
            shell_envs: BTreeMap::new(),
            slots,
            clients: clients::Clients::expecting(starter, now.steady),
            claims: recorded.into_iter().map(|run| (run, results::Holder::Session)).collect(),
            withheld: BTreeSet::new(),
            waits: Vec::new(),
            now,
            changed: BTreeSet::new(),
            effects: Vec::new(),
        };
        let mut active: Vec<_> = parent.agents.values().filter(|agent| agent.is_active()).collect();
        active.sort_by_key(|agent| agent.run().queued_at);
        let mut effects = Vec::new();
        for agent in active {
            if agent.run().started_at.is_some() {
                let mut process = Process::new(agent.runs.len() - 1, Activity::Recovering, now.steady);
                process.settle(now.steady);
                parent.occupied.0.insert(agent.id.clone(), Occupation::Run(process));
                effects.push(Effect::Recover(agent.id.clone()));
            } else {
                parent.queue.push_back(agent.id.clone());
            }
        }
        (parent, effects)
    }

    /// An error is a refusal, for whoever asked; the state is then unchanged.
    pub fn step(&mut self, input: Input, now: Now) -> Result<Vec<Effect>> {
        self.now = now;
        let is_token = matches!(input, Input::Child(_, Progress::Alive { .. }));
        let expected_members = self.expects_members();
        match input {
            Input::Attach { client, host, can_answer } => self.attach(client, host, can_answer),
            Input::Park { client, reloading } => self.park(client, reloading),
            Input::Quit { client, keep } => self.quit(client, keep),
            Input::Disconnect(client) => self.disconnect(client),
            Input::Terminate => self.terminate(),
            Input::Retire => self.retire(),
            Input::Prestart { agent, prestart, slots } => self.prestart(&agent, prestart, slots)?,
            Input::Abandon { client, calls } => {
                self.end_prestarts(|prestart| prestart.client == client && calls.contains(&prestart.call))
            }
            Input::Accept { client, agent, slots, shell_env } => self.accept(client, *agent, slots, shell_env),
            Input::Stop { ticket, target, by } => self.stop_request(ticket, target, by)?,
            Input::Wait { ticket, targets, all, elsewhere } => self.wait(ticket, &targets, all, elsewhere)?,
            Input::Join { ticket, agent } => self.join(ticket, agent)?,
            Input::OpenGroup { ticket, rules } => self.open_group(ticket, rules)?,
            Input::Offer { ticket, offer } => self.offer(ticket, offer)?,
            Input::EndGroup { client, end } => self.end_group(client, end),
            Input::Cancel(ticket) => self.cancel(ticket),
            Input::Read { ticket, target } => self.read(ticket, &target)?,
            Input::Claim { ticket, runs } => self.claim(ticket, &runs),
            Input::Release { client, runs } => self.release(client, &runs),
            Input::Acknowledge(runs) => self.acknowledge(&runs),
            Input::Withhold(runs) => self.withheld.extend(runs),
            Input::HandOut(handout) => self.hand_out(handout),
            Input::Answer { agent, dialog, answer } => self.answer(&agent, &dialog, answer),
            Input::Child(agent, progress) => self.progress(&agent, progress),
            Input::BeginLanding { ticket, agents, action, by } => self.begin_landing(ticket, &agents, action, by)?,
            Input::LandingProgress { agent, activity } => self.landing_progress(agent, activity),
            Input::Landed { agent, changes } => self.landed(&agent, changes),
            Input::Refreshed { agent, before, changes } => self.refreshed(&agent, before, changes),
            Input::Reconnect { client, agent, repository, place } => {
                self.reconnect(client, &agent, repository, place)?
            }
            Input::Remove { client, agent } => self.remove(client, &agent)?,
            Input::RemovalEnded { agent, is_gone } => self.removal_ended(agent, is_gone),
            Input::AwaitPane { client, agent, launch } => self.await_pane(client, &agent, launch)?,
            Input::TakeOver { client, agent } => self.take_over(client, &agent)?,
            Input::ClosedByUser(agent) => self.closed_by_user(agent),
            Input::HandedBack { agent, run, changes } => self.handed_back(agent, run.map(|run| *run), changes),
            Input::Tick => self.tick(),
        }
        // Signs of life come with every token, and can neither free a slot nor end a wait.
        if is_token {
            return Ok(Vec::new());
        }
        self.end_followers_of_unfinished();
        self.start_queued();
        self.advance_groups();
        if self.expects_members() != expected_members {
            self.effects.push(Effect::KeepWorker(!expected_members));
        }
        // Views go out before replies, so that a client knows every agent that a reply speaks of.
        self.effects.extend(std::mem::take(&mut self.changed).into_iter().map(Effect::Show));
        self.serve_waits();
        Ok(std::mem::take(&mut self.effects))
    }

    pub fn agent(&self, id: &AgentId) -> &Agent {
        &self.agents[id]
    }

    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.agents.values()
    }

    /// The environment of the shell that started the agent's current run, if one did.
    pub fn shell_env(&self, id: &AgentId) -> Option<Arc<Env>> {
        self.shell_envs.get(id)?.get(self.agent(id).run().id.as_str()).cloned()
    }

    /// Changes an agent's record, and has it stored and shown.
    fn edit(&mut self, id: &AgentId) -> &mut Agent {
        self.effects.push(Effect::Save(id.to_owned()));
        self.changed.insert(id.to_owned());
        self.agents.get_mut(id).expect("inputs name known agents")
    }

    fn reply(&mut self, ticket: Ticket, remark: Remark) {
        self.effects.push(Effect::Reply { ticket, results: Vec::new(), remarks: vec![remark] });
    }
}
