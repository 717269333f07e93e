//! Requests about agents' changes. Their work is a job beside the supervisor's task, which then replies.

mod actions;
mod attempts;
mod diff;
mod reservation;

use super::Supervisor;
use super::jobs::UserShell;
use crate::home::config::Config;
use crate::ipc::client::Client;
use crate::launch::commands;
use crate::model::{Activity, Actor, Agent, AgentId, ApplyOptions, ChangesBrief, LandAction, Landing, Target};
use crate::os::job::Job;
use crate::protocol::{Frame, LandOutcome, Landed, Text, request};
use crate::state::{ClientId, Input, Ticket};
use crate::store;
use crate::wording::{activity, landing, obstacle};
use crate::workspace::land::message;
use crate::workspace::outlook;
use crate::workspace::worktree::trash;
use actions::Order;
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const WRITING_TOOLS: [&str; 4] = ["edit", "write", "bash", "powershell"];
/// As a target, unless an agent has this name.
const ALL: &str = "all";

/// The handles of the requests that are under way.
#[derive(Default)]
pub struct Landings {
    jobs: HashMap<Ticket, Job>,
    reservations: HashMap<Ticket, Vec<AgentId>>,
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

    /// The agent of this name or id, or all whose changes wait, oldest first. An apply takes only those that passed.
    fn agents_meant(&self, target: &str, by: Actor, action: LandAction) -> Result<Vec<Agent>> {
        let is_for_all = target == ALL && matches!(action, LandAction::Apply | LandAction::Discard);
        match self.state.find(target, by) {
            Err(_) if is_for_all => {
                let is_meant = |agent: &&Agent| {
                    if action == LandAction::Apply {
                        agent.is_ready_to_land()
                    } else {
                        agent.has_waiting_changes() && !agent.is_active()
                    }
                };
                let mut all: Vec<_> = self.state.agents().filter(is_meant).cloned().collect();
                ensure!(
                    !all.is_empty(),
                    "No agent of this session has changes that wait{}.",
                    if action == LandAction::Apply { " and have passed" } else { "" }
                );
                all.sort_by_key(|agent| agent.runs[0].queued_at);
                Ok(all)
            }
            found => Ok(vec![found?.clone()]),
        }
    }

    pub fn land(&mut self, ticket: Ticket, mut call: Box<request::Land>) -> Result<()> {
        check_allowed(&call)?;
        let (mut own, mut others, mut order) =
            (Vec::<Agent>::new(), BTreeMap::<String, Vec<AgentId>>::new(), Vec::new());
        for target in &call.targets {
            match target.parent.clone().filter(|parent| *parent != self.parent) {
                Some(parent) => {
                    others.entry(parent).or_default().push(AgentId::from(target.agent.as_str()));
                    order.push(AgentId::from(target.agent.as_str()));
                }
                None => {
                    for agent in self.agents_meant(&target.agent, call.by, call.action)? {
                        if !order.contains(&agent.id) {
                            order.push(agent.id.clone());
                            own.push(agent);
                        }
                    }
                }
            }
        }
        if call.action == LandAction::Resolve {
            if let Some(parent) = others.keys().next().cloned() {
                return self.pass_resolve_on(ticket, parent, *call);
            }
            if self.state.accepted(&call.run).is_some() {
                let text = format!("{} has been resumed to settle that.", own[0].name);
                self.reply::<request::Land>(
                    ticket,
                    Ok(Landed { text, outcome: LandOutcome::Done, agents: Vec::new() }),
                );
                return Ok(());
            }
        }
        let ids: Vec<_> = own.iter().map(|agent| agent.id.clone()).collect();
        self.step(Input::BeginLanding { ticket, agents: ids.clone(), action: call.action, by: call.by })?;
        tracing::info!(agents = ?order, action = ?call.action, force = call.force, by = ?call.by, "landing");

        let env = Arc::new(call.runtime.env.clone());
        let job = Job::of_request(&self.parent).with_env(env.clone());
        self.landings.jobs.insert(ticket, job.clone());
        let (progress, reports) = mpsc::unbounded_channel();
        progress.send(Activity::Landing).ok();
        self.show_progress(ticket, ids.clone(), reports);
        let shell = UserShell::new(&job, &self.home, env).with_progress(move |activity| drop(progress.send(activity)));
        let (home, action, force, options) =
            (self.home.clone(), call.action, call.force, call.options.take().unwrap_or_default());
        own.iter_mut().for_each(|agent| agent.spec.trust = call.trust.unwrap_or(agent.spec.trust));
        let work = async move {
            let (mut agents, mut watchers) = (own, JoinSet::new());
            for (parent, targets) in others {
                agents.extend(reservation::reserve(&home, &parent, targets, action, &job, &mut watchers).await?);
            }
            if action == LandAction::Apply {
                attempts::check_no_rivals(&agents)?;
            }
            let places: HashMap<_, _> = order.into_iter().zip(0..).collect();
            agents.sort_by_key(|agent| places.get(&agent.id).copied());
            job.run(move |job| {
                let refresh = |agent: &mut Agent| commands::refresh_or_keep(&home, &mut agent.spec, &job.env());
                let warnings: BTreeSet<_> = agents.iter_mut().filter_map(refresh).collect();
                let checks_merged = Config::read(&home).map_or(true, |config| config.checks_merged());
                let mut landed = actions::carry_out(agents, &Order { action, force, checks_merged, options }, &shell);
                for (agent, _) in &mut landed {
                    agent.changes = store::workspace::brief(agent).unwrap_or(agent.changes.take());
                }
                Ok((landed, warnings))
            })
            .await
        };
        self.in_background(work, move |this, done| {
            let warnings = done.as_ref().map(|(_, warnings)| warnings.clone()).unwrap_or_default();
            this.conclude_landing(ticket, &ids, *call, done.map(|(landed, _)| landed), warnings);
        });
        Ok(())
    }

    /// Only an agent's own supervisor can resume it.
    fn pass_resolve_on(&mut self, ticket: Ticket, parent: String, call: request::Land) -> Result<()> {
        let (home, call) =
            (self.home.clone(), request::Land { by: Actor::Terminal, anchor: None, trust: None, ..call });
        let passed_on = async move { Client::call(&home, &parent, call).await };
        self.in_background(passed_on, move |this, reply| this.reply::<request::Land>(ticket, reply));
        Ok(())
    }

    fn show_progress(&mut self, ticket: Ticket, ids: Vec<AgentId>, mut reports: mpsc::UnboundedReceiver<Activity>) {
        self.in_background(async move { (reports.recv().await, reports) }, move |this, (report, reports)| {
            let Some(doing) = report.filter(|_| this.landings.jobs.contains_key(&ticket)) else { return };
            this.send(ticket.client, &Frame::Progress { id: ticket.request, text: activity::describe(&doing) });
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
        landed: Result<Vec<(Agent, Landing)>>,
        warnings: BTreeSet<String>,
    ) {
        self.landings.jobs.remove(&ticket);
        let mut briefs: HashMap<_, _> =
            landed.iter().flatten().map(|(agent, _)| (&agent.id, agent.changes.clone())).collect();
        let ends: Vec<_> = own
            .iter()
            .map(|id| (id.clone(), briefs.remove(id).unwrap_or_else(|| self.state.agent(id).changes.clone())))
            .collect();
        let agents: Vec<_> = landed.iter().flatten().map(|(agent, _)| agent.clone()).collect();
        let empty_trash = move || Vec::from_iter(agents.iter().filter_map(|agent| trash::empty(agent).err()));
        self.in_thread(empty_trash, |this, errors| errors.iter().for_each(|error| this.warn(format!("{error:#}"))));
        let (winners, runtime) = (attempts::winners(landed.as_deref().unwrap_or_default()), call.runtime.clone());
        let reply = landed.and_then(|landed| {
            let mut reply = landing::reply(&landed, call.by.into());
            reply.text.extend(warnings.iter().map(|warning| format!("\n{warning}")));
            if let [(agent, Landing::Resolving { obstacle, conflicts })] = &landed[..] {
                let request::Land { run, by, anchor, runtime, trust, .. } = call;
                let (target, message) = (agent.id.clone(), obstacle::task(obstacle, conflicts));
                let send = request::Send {
                    run,
                    target: target.to_string(),
                    message,
                    by,
                    anchor,
                    runtime,
                    trust,
                    model: None,
                    cost_usd: None,
                };
                reply.text = format!("{}\n{}", reply.text, self.send_message(ticket.client, send)?.text);
            }
            Ok(reply)
        });
        tracing::info!(agents = ?own, outcome = ?reply.as_ref().ok().map(|landed| landed.outcome), "landed");
        ends.into_iter().for_each(|(agent, changes)| self.feed(Input::Landed { agent, changes }));
        match reply {
            Ok(reply) if !winners.is_empty() => {
                let discarding = attempts::discard_the_others(self.home.clone(), winners, runtime, reply);
                self.in_background(discarding, move |this, reply| this.reply::<request::Land>(ticket, Ok(reply)));
            }
            reply => self.reply::<request::Land>(ticket, reply),
        }
    }

    /// Reads anew what the user may have changed with git, and how waiting changes stand to each other.
    pub fn refresh(&mut self, ticket: Ticket, _: request::Refresh) {
        let is_at_rest = |agent: &&Agent| agent.has_waiting_changes() && !agent.is_active();
        let mut agents: Vec<_> = self.state.agents().filter(is_at_rest).cloned().collect();
        let work = move |job: &Job| {
            let before: Vec<Option<ChangesBrief>> = agents.iter().map(|agent| agent.changes.clone()).collect();
            outlook::refresh(&mut agents, job).map(|()| agents.into_iter().zip(before).collect::<Vec<_>>())
        };
        self.as_job(ticket, work, move |this, refreshed| {
            let show = |(agent, before): (Agent, _)| {
                this.feed(Input::Refreshed { agent: agent.id, before, changes: agent.changes })
            };
            let reply = refreshed.map(|all| all.into_iter().for_each(show));
            this.reply::<request::Refresh>(ticket, reply);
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

    pub fn commit_message(&mut self, ticket: Ticket, request::CommitMessage { agent }: request::CommitMessage) {
        let storage = Config::read_or_salvage(&self.home).storage(&self.home);
        let work = move |_: &Job| Ok(Text { text: message::proposed(&store::agent_at(&storage, &agent)?)? });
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
