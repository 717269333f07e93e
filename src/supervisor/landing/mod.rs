//! Requests about agents' changes. Their work is a job beside the supervisor's task, which then replies.

mod actions;
mod attempts;
mod diff;
pub mod present;
mod rehearsal;
mod reservation;
pub mod selection;

use super::Supervisor;
use super::jobs::UserShell;
use crate::home::config::Config;
use crate::ipc::client::Client;
use crate::model::{
    Activity, Actor, Agent, AgentAddress, AgentId, ApplyOptions, LandAction, Landing, Standing, Target,
};
use crate::os::job::Job;
use crate::protocol::{Frame, LandTarget, Landed, Runtime, request};
use crate::state::{ClientId, Input, Ticket};
use crate::store;
use crate::store::orphans::mark_orphans;
use crate::wording::{activity, landing, obstacle, repairs};
use crate::workspace::land::message;
use crate::workspace::outlook::Depth;
use crate::workspace::worktree::trash;
use actions::{Done, Instruction};
use anyhow::{Result, ensure};
use selection::Selected;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const WRITING_TOOLS: [&str; 4] = ["edit", "write", "bash", "powershell"];
/// As a target, unless an agent has this name.
const ALL: &str = "all";

/// Nobody can cancel a look at the standings, and a filter of the user's may hang in it.
const LONGEST_LOOK: Duration = Duration::from_secs(60);

/// The agents that one target of a request stands for.
enum Meant {
    One(Box<Agent>),
    All(Vec<Agent>),
}

/// What is left to do for a landing whose job has ended.
struct LandingEnd {
    ticket: Ticket,
    /// Those of this parent's agents, as the landing has left them.
    standings: Vec<(AgentId, Option<Standing>)>,
    winners: Vec<Agent>,
    runtime: Runtime,
}

/// The handles of the requests that are under way.
#[derive(Default)]
pub struct Landings {
    jobs: HashMap<Ticket, Job>,
    reservations: HashMap<Ticket, Vec<AgentId>>,
    rehearsals: rehearsal::Rehearsals,
}

impl Supervisor {
    /// Runs `work` as the request's job, and then `sequel` on the supervisor's task.
    pub fn as_job<T: Send + 'static>(
        &mut self,
        ticket: Ticket,
        work: impl FnOnce(&Job) -> Result<T> + Send + 'static,
        sequel: impl FnOnce(&mut Supervisor, Result<T>) + Send + 'static,
    ) {
        let job = Job::of_request(&self.parent);
        self.landings.jobs.insert(ticket, job.clone());
        self.in_background(async move { job.run(work).await }, move |this, done| {
            this.landings.jobs.remove(&ticket);
            sequel(this, done);
        });
    }

    pub fn cancel_landing(&mut self, ticket: Ticket) {
        self.cancel_jobs(|other| other == ticket);
        if self.landings.reservations.contains_key(&ticket) {
            self.end_reservation(ticket);
        }
    }

    /// Also those that occupy no agent of this parent, and of which the state therefore knows nothing.
    pub fn cancel_jobs(&self, is_unwanted: impl Fn(Ticket) -> bool) {
        self.landings.jobs.iter().filter(|(ticket, _)| is_unwanted(**ticket)).for_each(|(_, job)| job.cancel());
    }

    /// The agent of this name or id, or for `all` each of this session's that has changes.
    fn agents_meant(&self, target: &str, by: Actor, action: LandAction) -> Result<Meant> {
        let is_for_all = target == ALL && matches!(action, LandAction::Apply | LandAction::Discard | LandAction::Undo);
        match self.state.find(target, by) {
            Err(_) if is_for_all => {
                Ok(Meant::All(self.state.agents().filter(|agent| agent.changes.is_some()).cloned().collect()))
            }
            found => Ok(Meant::One(Box::new(found?.clone()))),
        }
    }

    /// Finds out which agents the request is for, and then begins it.
    pub fn land(&mut self, ticket: Ticket, mut call: Box<request::Land>) -> Result<()> {
        check_allowed(&call)?;
        let mut named = Vec::new();
        let mut scope = Vec::new();
        let mut elsewhere = Vec::new();
        for target in std::mem::take(&mut call.targets) {
            let is_named = target.if_due != Some(true);
            match target.parent.clone().filter(|parent| *parent != self.parent) {
                Some(_) if is_named => named.push(target),
                Some(parent) => {
                    elsewhere.push(AgentAddress { parent, id: target.agent.as_str().into(), name: target.agent })
                }
                None => match self.agents_meant(&target.agent, call.by, call.action)? {
                    Meant::One(agent) if is_named => named.push(LandTarget::of(&agent)),
                    Meant::One(agent) => scope.push(*agent),
                    Meant::All(agents) => scope.extend(agents),
                },
            }
        }
        call.targets = named;
        if scope.is_empty() && elsewhere.is_empty() {
            return self.begin_landing(ticket, *call, None);
        }
        let home = self.home.clone();
        let env = Arc::new(call.runtime.env.clone());
        let request::Land { action, force, .. } = *call;
        let target = call.options.clone().unwrap_or_default().target;
        let select = move |job: &Job| {
            let storage = Config::read_or_salvage(&home).storage(&home);
            let others: Result<Vec<_>> = elsewhere.iter().map(|address| store::agent_at(&storage, address)).collect();
            let mut others = others?;
            mark_orphans(&home, &mut others);
            let job = job.clone().with_env(env);
            let selected = selection::among(&home, [scope, others].concat(), action, force, &target, &job)?;
            Ok((selected, job))
        };
        self.as_job(ticket, select, move |this, selected| {
            let begun = selected.and_then(|(Selected { due, skipped }, job)| {
                // The landing gets a job of its own, which a cancel until now would have missed.
                job.go_on()?;
                call.targets.extend(due.iter().map(LandTarget::of));
                this.begin_landing(ticket, *call, skipped)
            });
            if let Err(error) = begun {
                this.reply::<request::Land>(ticket, Err(error));
            }
        });
        Ok(())
    }

    /// Each target is an id with its parent. `skipped` says which agents a selection has passed over.
    fn begin_landing(&mut self, ticket: Ticket, mut call: request::Land, skipped: Option<String>) -> Result<()> {
        let mut order = Vec::<AgentId>::new();
        let mut own = Vec::new();
        let mut others = BTreeMap::<String, Vec<AgentId>>::new();
        for target in &call.targets {
            let id = AgentId::from(target.agent.as_str());
            if order.contains(&id) {
                continue;
            }
            order.push(id.clone());
            match target.parent.clone().filter(|parent| *parent != self.parent) {
                Some(parent) => others.entry(parent).or_default().push(id),
                None => own.push(self.state.find(&id, call.by)?.clone()),
            }
        }
        if order.is_empty() {
            self.reply::<request::Land>(ticket, Ok(landing::nothing_due(call.action, skipped, call.by.into())));
            return Ok(());
        }
        if call.action == LandAction::Resolve {
            if let Some(parent) = others.keys().next().cloned() {
                return self.pass_resolve_on(ticket, parent, call);
            }
            if self.state.accepted(&call.run).is_some() {
                let text = format!("{} has been resumed to settle that.", own[0].name);
                self.reply::<request::Land>(ticket, Ok(Landed { text, ..Landed::default() }));
                return Ok(());
            }
        }
        let ids: Vec<_> = own.iter().map(|agent| agent.id.clone()).collect();
        self.step(Input::BeginLanding { ticket, agents: ids.clone(), action: call.action, by: call.by })?;
        tracing::info!(agents = ?order, action = ?call.action, force = call.force, by = ?call.by, "landing");

        let env = Arc::new(call.runtime.env.clone());
        let job = Job::of_request(&self.parent).with_env(env.clone()).with_terminal(call.runtime.terminal.clone());
        self.landings.jobs.insert(ticket, job.clone());
        let (progress, reports) = mpsc::unbounded_channel();
        progress.send(Activity::Landing).ok();
        self.show_progress(ticket, ids.clone(), reports);
        let shell = UserShell::new(&job, &self.home, env).with_progress(move |activity| drop(progress.send(activity)));
        let home = self.home.clone();
        let options = call.options.take().unwrap_or_default();
        let instruction = Instruction { action: call.action, force: call.force, checks_merged: true, options };
        own.iter_mut().for_each(|agent| agent.spec.trust = call.trust.unwrap_or(agent.spec.trust));
        let work = async move {
            let mut agents = own;
            let mut watchers = JoinSet::new();
            for (parent, targets) in others {
                agents.extend(
                    reservation::reserve(&home, &parent, targets, instruction.action, &job, &mut watchers).await?,
                );
            }
            if instruction.action == LandAction::Apply {
                attempts::ensure_no_rivals(&agents)?;
            }
            let places: HashMap<_, _> = order.into_iter().zip(0..).collect();
            agents.sort_by_key(|agent| places.get(&agent.id).copied());
            job.run(move |_| Ok(actions::carry_out(&home, agents, instruction, &shell))).await
        };
        self.in_background(work, move |this, done| this.conclude_landing(ticket, &ids, call, done, skipped));
        Ok(())
    }

    /// Only an agent's own supervisor can resume it.
    fn pass_resolve_on(&mut self, ticket: Ticket, parent: String, call: request::Land) -> Result<()> {
        let home = self.home.clone();
        let call = request::Land { by: Actor::Terminal, anchor: None, trust: None, ..call };
        let passed_on = async move { Client::call(&home, &parent, call).await };
        self.in_background(passed_on, move |this, reply| this.reply::<request::Land>(ticket, reply));
        Ok(())
    }

    fn show_progress(&mut self, ticket: Ticket, ids: Vec<AgentId>, mut reports: mpsc::UnboundedReceiver<Activity>) {
        self.in_background(async move { (reports.recv().await, reports) }, move |this, (report, reports)| {
            let Some(doing) = report.filter(|_| this.landings.jobs.contains_key(&ticket)) else { return };
            this.send(ticket.client, Frame::Progress { id: ticket.request, text: activity::describe(&doing) });
            for agent in ids.iter().cloned() {
                this.feed(Input::LandingProgress { agent, activity: Some(doing.clone()) });
            }
            this.show_progress(ticket, ids, reports);
        });
    }

    fn conclude_landing(
        &mut self,
        ticket: Ticket,
        own: &[AgentId],
        call: request::Land,
        done: Result<Done>,
        skipped: Option<String>,
    ) {
        self.landings.jobs.remove(&ticket);
        let warnings = done.as_ref().map(|done| done.warnings.clone()).unwrap_or_default();
        let landed = done.map(|done| done.landed);
        let mut standings: HashMap<_, _> =
            landed.iter().flatten().map(|(agent, _)| (&agent.id, agent.changes.clone())).collect();
        let ends: Vec<_> = own
            .iter()
            .map(|id| (id.clone(), standings.remove(id).unwrap_or_else(|| self.state.agent(id).changes.clone())))
            .collect();
        let agents: Vec<_> = landed.iter().flatten().map(|(agent, _)| agent.clone()).collect();
        let empty_trash = move || Vec::from_iter(agents.iter().filter_map(|agent| trash::empty(agent).err()));
        self.in_thread(empty_trash, |this, errors| errors.iter().for_each(|error| this.warn(format!("{error:#}"))));
        let winners = attempts::winners(landed.as_deref().unwrap_or_default());
        let ending = LandingEnd { ticket, standings: ends, winners, runtime: call.runtime.clone() };
        let landed = match landed {
            Ok(landed) => landed,
            Err(error) => return self.end_landing(ending, Err(error)),
        };
        let mut reply = landing::reply(&landed, call.by.into());
        landing::add_skipped(&mut reply, skipped, call.by.into());
        reply.text.extend(warnings.iter().map(|warning| format!("\n{warning}")));
        let [(agent, Landing::Resolving { obstacle, conflicts, others })] = &landed[..] else {
            return self.end_landing(ending, Ok(reply));
        };
        let request::Land { run, by, anchor, runtime, trust, .. } = call;
        let target = agent.id.to_string();
        let message = obstacle::task(obstacle, conflicts) + &repairs::others(others);
        let send = request::Send { run, target, message, by, anchor, runtime, trust, model: None, cost_usd: None };
        self.send_message(ticket.client, send, move |this, receipt| {
            let reply = receipt.map(|receipt| Landed { text: format!("{}\n{}", reply.text, receipt.text), ..reply });
            this.end_landing(ending, reply);
        });
    }

    /// Frees the landing's agents, and replies.
    fn end_landing(&mut self, LandingEnd { ticket, standings, winners, runtime }: LandingEnd, reply: Result<Landed>) {
        let agents: Vec<_> = standings.iter().map(|(agent, _)| agent).collect();
        tracing::info!(?agents, outcome = ?reply.as_ref().ok().map(|landed| landed.outcome), "landed");
        standings.into_iter().for_each(|(agent, changes)| self.feed(Input::Landed { agent, changes }));
        // A landing alters how the other changes stand, and which passes still hold.
        if self.connections.values().any(|connection| connection.attached) {
            self.refresh_standings(Depth::Conflicts, |_, _| {});
        }
        match reply {
            Ok(reply) if !winners.is_empty() => {
                let discarding = attempts::discard_the_others(self.home.clone(), winners, runtime, reply);
                self.in_background(discarding, move |this, reply| this.reply::<request::Land>(ticket, Ok(reply)));
            }
            reply => self.reply::<request::Land>(ticket, reply),
        }
    }

    pub fn refresh(&mut self, ticket: Ticket, _: request::Refresh) {
        self.refresh_standings(Depth::Conflicts, move |this, refreshed| {
            this.reply::<request::Refresh>(ticket, refreshed)
        });
    }

    /// Reads anew how this session's changes stand, beside the supervisor's task, and then calls `sequel`.
    pub fn refresh_standings(
        &mut self,
        depth: Depth,
        sequel: impl FnOnce(&mut Supervisor, Result<()>) + Send + 'static,
    ) {
        let is_at_rest =
            |agent: &&Agent| agent.changes.is_some() && !agent.is_active() && !self.state.is_landing(&agent.id);
        let mut agents: Vec<_> = self.state.agents().filter(is_at_rest).cloned().collect();
        if agents.is_empty() {
            return sequel(self, Ok(()));
        }
        let before: Vec<_> = agents.iter().map(|agent| agent.changes.clone()).collect();
        let home = self.home.clone();
        let job = Job::of_request(&self.parent).with_env(self.env.clone());
        let work = async move {
            let look = move |job: &Job| present::refresh(&home, &mut agents, depth, job).map(|()| agents);
            job.run_within(LONGEST_LOOK, look).await
        };
        self.in_background(work, move |this, refreshed| {
            let show = |(agent, before): (Agent, _)| {
                this.feed(Input::Refreshed { agent: agent.id, before, changes: agent.changes });
            };
            let shown = refreshed.map(|agents| agents.into_iter().zip(before).for_each(show));
            sequel(this, shown);
        });
    }

    pub fn reconnect(
        &mut self,
        client: ClientId,
        request::Reconnect { agent, repository }: request::Reconnect,
    ) -> Result<()> {
        let found = self.state.find(&agent, Actor::Terminal)?;
        let plan = found.spec.worktree.as_ref();
        let place = plan.and_then(|plan| crate::workspace::worktree::place::after_move(plan, &repository));
        self.step(Input::Reconnect { client, agent: found.id.clone(), repository, place })
    }

    pub fn commit_message(&mut self, ticket: Ticket, request::CommitMessage { agents }: request::CommitMessage) {
        let (home, env) = (self.home.clone(), self.env.clone());
        let work = move |job: &Job| {
            let storage = Config::read_or_salvage(&home).storage(&home);
            let agents: Result<Vec<_>> = agents.iter().map(|agent| store::agent_at(&storage, agent)).collect();
            message::draft(&agents?, &job.clone().with_env(env))
        };
        self.as_job(ticket, work, move |this, message| this.reply::<request::CommitMessage>(ticket, message));
    }
}

fn check_allowed(call: &request::Land) -> Result<()> {
    ensure!(!call.targets.is_empty(), "Name an agent");
    ensure!(call.action != LandAction::Resolve || call.targets.len() == 1, "A resolve is for one agent at a time");
    if let Some(ApplyOptions { target, message: Some(message), .. }) = &call.options {
        ensure!(*target != Target::Files, "A message is for a commit. Add --commit or --branch");
        ensure!(!message.trim().is_empty(), "The commit message is empty. Write one, or leave it out");
    }
    if call.by == Actor::Model {
        ensure!(!call.force && call.targets.iter().all(|target| target.parent.is_none()), "Only the user can do that.");
        let writes = matches!(call.action, LandAction::Apply | LandAction::Undo);
        ensure!(
            !writes || call.tools.iter().any(|tool| WRITING_TOOLS.contains(&tool.as_str())),
            "You have no tool that writes, so you cannot apply changes either. Leave that to the user."
        );
    }
    Ok(())
}
