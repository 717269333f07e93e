//! Landings that send the held changes back to their agents. `change::repairs` decides each step, and `steps` takes it.
//!
//! They are stored after each step, and belong to the parent, not to a connection. Only the first in line moves, so
//! that every repair is made on top of all before it.

mod steps;
pub mod stored;

use super::Supervisor;
use crate::change::repairs::{Repairs, Step};
use crate::home::config::Config;
use crate::model::{Actor, AgentAddress, LandAction, Millis, parent_key};
use crate::os::wall_clock;
use crate::protocol::{Frame, Landed, LandedAgent, Repaired, Runtime, request};
use crate::state::{ClientId, Handout, Input, Ticket};
use crate::wording::landing;
use crate::wording::repairs::{self, Entry};
use anyhow::{Result, ensure};
use std::collections::HashMap;
use std::path::PathBuf;
use steps::Means;
use stored::{Stored, Terms};
use tokio::sync::{mpsc, oneshot};

/// After a crash that is longer ago than this, nobody expects changes to land by themselves.
const STALE_AFTER: Millis = 60 * 60 * 1000;

#[derive(Default)]
pub struct Line {
    waiting: Vec<Waiting>,
    /// Dropping a sender interrupts the landing with which its request begins.
    first_landings: HashMap<Ticket, oneshot::Sender<()>>,
    step: Option<UnderWay>,
}

impl Line {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.first_landings.is_empty()
    }
}

struct Waiting {
    stored: Stored,
    /// Absent once its client has gone.
    ticket: Option<Ticket>,
    /// It holds keys, so after a crash the next client has to bring it.
    runtime: Option<Runtime>,
}

struct UnderWay {
    /// Dropping it interrupts the step.
    interrupt: Option<oneshot::Sender<()>>,
    is_look: bool,
}

impl Supervisor {
    pub fn land_and_repair(
        &mut self,
        ticket: Ticket,
        request::LandAndRepair { land }: request::LandAndRepair,
    ) -> Result<()> {
        ensure!(land.action == LandAction::Apply && !land.force, "Only an apply with its check can send changes back");
        self.state.check_accepts_work(ticket.client)?;
        let is_repeated = |waiting: &&mut Waiting| *waiting.stored.repairs.id() == land.run;
        if let Some(waiting) = self.repairs.waiting.iter_mut().find(is_repeated) {
            waiting.ticket = Some(ticket);
        } else {
            self.land_first(ticket, land.clone());
        }
        self.resume_repairs(&land.runtime);
        Ok(())
    }

    /// Lands all that can land as it is.
    fn land_first(&mut self, ticket: Ticket, land: request::Land) {
        let request::Land { options, by, tools, anchor, trust, runtime, run, targets, .. } = land.clone();
        let terms = Terms { options, by, tools, anchor, trust };
        let (mut means, interrupt) = self.means(Some(ticket), &terms, runtime.clone());
        self.repairs.first_landings.insert(ticket, interrupt);
        let asked_at = wall_clock();
        self.in_background(async move { means.ask(land).await }, move |this, landed| {
            let is_wanted = this.repairs.first_landings.remove(&ticket).is_some();
            match landed {
                Ok(Landed { agents, skipped, .. }) if is_wanted && agents.iter().any(|agent| agent.can_resolve) => {
                    let with_address = |outcome: LandedAgent| {
                        let target = targets.iter().find(|target| target.agent == outcome.id.as_str());
                        let parent = target.and_then(|target| target.parent.clone()).unwrap_or(this.parent.clone());
                        (AgentAddress { parent, id: outcome.id.clone(), name: outcome.name.clone() }, outcome)
                    };
                    let repairs = Repairs::after(run, asked_at, agents.into_iter().map(with_address).collect());
                    let stored = Stored { repairs, terms, skipped, at: wall_clock() };
                    this.repairs.waiting.push(Waiting { stored, ticket: Some(ticket), runtime: Some(runtime) });
                    this.advance_repairs();
                }
                landed => {
                    let reply = landed.map(|landed| Repaired { landed, runs: Vec::new() });
                    this.reply::<request::LandAndRepair>(ticket, reply);
                }
            }
        });
    }

    /// Takes over what an earlier supervisor has left. It goes on when a client comes.
    pub fn restore_repairs(&mut self) {
        match stored::read(&self.parent_folder()) {
            Ok(all) => self.repairs.waiting.extend(all.into_iter().map(|stored| Waiting {
                stored,
                ticket: None,
                runtime: None,
            })),
            Err(error) => self.warn(format!("{error:#}")),
        }
        let runs = self.repairs.waiting.iter().flat_map(|waiting| waiting.stored.repairs.runs()).collect();
        self.feed(Input::Withhold(runs));
    }

    pub fn resume_repairs(&mut self, runtime: &Runtime) {
        for waiting in self.repairs.waiting.iter_mut().filter(|waiting| waiting.runtime.is_none()) {
            waiting.runtime = Some(runtime.clone());
            if wall_clock().saturating_sub(waiting.stored.at) > STALE_AFTER {
                waiting.stored.repairs.stop();
            }
        }
        self.advance_repairs();
    }

    /// Stops the landings that this request has asked for.
    pub fn cancel_repairs(&mut self, ticket: Ticket) {
        self.repairs.first_landings.remove(&ticket);
        self.stop_repairs(|waiting| waiting.ticket == Some(ticket));
    }

    /// For a Pi that quits, and stops its runs.
    pub fn stop_repairs_of_pi(&mut self) {
        self.stop_repairs(|waiting| waiting.stored.terms.by != Actor::Terminal);
    }

    fn stop_repairs(&mut self, is_unwanted: impl Fn(&Waiting) -> bool) {
        let Line { waiting, step, .. } = &mut self.repairs;
        for (at, waiting) in waiting.iter_mut().enumerate().filter(|(_, waiting)| is_unwanted(waiting)) {
            waiting.stored.repairs.stop();
            if let Some(step) = step.as_mut().filter(|_| at == 0) {
                step.interrupt = None;
            }
        }
        self.advance_repairs();
    }

    /// A client has gone. Its repairs go on, unless that was the last Pi.
    pub fn detach_repairs(&mut self, client: ClientId) {
        self.repairs.first_landings.retain(|ticket, _| ticket.client != client);
        for waiting in &mut self.repairs.waiting {
            waiting.ticket.take_if(|ticket| ticket.client == client);
        }
        let Some(first) = self.repairs.waiting.first().filter(|first| !self.is_watched(first)) else { return };
        // The run that it waits for may be queued until Pi is back, which must not keep the supervisor.
        if !first.stored.repairs.is_stopped()
            && let Some(step) = self.repairs.step.as_mut().filter(|step| step.is_look)
        {
            step.interrupt = None;
        }
    }

    fn is_watched(&self, waiting: &Waiting) -> bool {
        waiting.stored.terms.by == Actor::Terminal || self.state.allows_spending()
    }

    fn advance_repairs(&mut self) {
        let busy = usize::from(self.repairs.step.is_some());
        let is_over = |waiting: &mut Waiting| waiting.stored.repairs.next().is_none();
        let over: Vec<_> = self.repairs.waiting.extract_if(busy.., is_over).collect();
        if over.is_empty() && self.repairs.waiting.is_empty() {
            return;
        }
        over.into_iter().for_each(|waiting| self.conclude_repairs(waiting));
        let all: Vec<_> = self.repairs.waiting.iter().map(|waiting| waiting.stored.clone()).collect();
        let folder = self.parent_folder();
        self.on_disk(
            move || stored::write(&folder, &all),
            |this, written| {
                if let Err(error) = written {
                    this.warn(format!("{error:#}. Free some space: the repairs would not go on after a crash."));
                }
            },
        );
        if self.repairs.step.is_none() && !self.state.is_shutting_down() {
            self.take_next_step();
        }
    }

    fn take_next_step(&mut self) {
        let Some(first) = self.repairs.waiting.first() else { return };
        let Some((step, runtime)) = first.stored.repairs.next().zip(first.runtime.clone()) else { return };
        if !self.is_watched(first) && !matches!(step, Step::Stop { .. }) {
            self.repairs.waiting[0].runtime = None;
            return;
        }
        let ticket = first.ticket;
        let terms = first.stored.terms.clone();
        self.feed(Input::Withhold(first.stored.repairs.runs()));
        let (means, interrupt) = self.means(ticket, &terms, runtime);
        if let Step::Look { agent, run: Some(_) } = &step {
            means.progress.send(format!("{} is repairing its changes", agent.name)).ok();
        }
        self.repairs.step = Some(UnderWay { interrupt: Some(interrupt), is_look: matches!(step, Step::Look { .. }) });
        self.in_background(means.take(step), |this, event| {
            this.repairs.step = None;
            // What a supervisor that is ending has cut short is taken up by the next.
            if let Some(event) = event.filter(|_| !this.state.is_shutting_down()) {
                let first = &mut this.repairs.waiting[0].stored;
                first.repairs.record(event);
                first.at = wall_clock();
            }
            this.advance_repairs();
        });
    }

    fn conclude_repairs(&mut self, Waiting { stored: Stored { repairs, terms, skipped, .. }, ticket, .. }: Waiting) {
        let entries = repairs.changes().iter().map(|change| Entry {
            outcome: &change.outcome,
            effort: &change.effort,
            hindrance: change.hindrance(),
        });
        let mut landed = repairs::report(&entries.collect::<Vec<_>>(), terms.by.into());
        landing::add_skipped(&mut landed, skipped, terms.by.into());
        let runs = repairs.runs();
        // After Esc, the model's call has returned without waiting for the reply.
        let is_heard = ticket.is_some() && !(repairs.is_stopped() && terms.by == Actor::Model);
        let changes = repairs.changes().iter();
        self.feed(Input::HandOut(Handout {
            runs: runs.clone(),
            landed: changes.filter(|change| change.has_landed()).map(|change| change.agent.id.clone()).collect(),
            report: (!is_heard).then(|| landed.text.clone()),
            wake: terms.by == Actor::Model && !repairs.is_stopped(),
        }));
        match ticket {
            Some(ticket) => self.reply::<request::LandAndRepair>(ticket, Ok(Repaired { landed, runs })),
            None if runs.iter().all(|run| self.state.accepted(run).is_none()) => self.warn(landed.text),
            None => {}
        }
    }

    fn means(&mut self, ticket: Option<Ticket>, terms: &Terms, runtime: Runtime) -> (Means, oneshot::Sender<()>) {
        let (progress, reports) = mpsc::unbounded_channel();
        let (sender, interrupt) = oneshot::channel();
        if let Some(ticket) = ticket {
            self.pass_progress_on(ticket, reports);
        }
        let means = Means {
            home: self.home.clone(),
            parent: self.parent.clone(),
            terms: terms.clone(),
            runtime,
            progress,
            interrupt,
        };
        (means, sender)
    }

    fn pass_progress_on(&mut self, ticket: Ticket, mut reports: mpsc::UnboundedReceiver<String>) {
        self.in_background(async move { (reports.recv().await, reports) }, move |this, (report, reports)| {
            let Some(text) = report else { return };
            this.send(ticket.client, Frame::Progress { id: ticket.request, text });
            this.pass_progress_on(ticket, reports);
        });
    }

    fn parent_folder(&self) -> PathBuf {
        Config::read_or_salvage(&self.home).storage(&self.home).join(parent_key(&self.parent))
    }
}
