//! The part of two Pis that have one session file open, played as the extension plays it.

use super::world::{Bug, Job, Pi, World};
use crate::model::*;
use crate::protocol::DialogAnswer;
use crate::state::tests::scene::{SLOTS, at, draft, message};
use crate::state::*;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

impl World {
    pub fn act_as_a_pi(&mut self) -> Result<()> {
        let pi = usize::from(self.roll(4) == 0);
        let Some(client) = self.pis[pi].client.filter(|_| !self.pis[pi].is_parked) else { return self.attach(pi) };
        self.acknowledge(pi)?;
        match self.roll(40) {
            0 => self.leave(pi, Input::Disconnect(client)),
            kind @ 1..3 => self.leave(pi, Input::Quit { client, keep: kind == 1 }),
            kind @ 3..5 => {
                self.seen.insert("park");
                self.pis[pi].in_hand.clear();
                self.pis[pi].is_parked = true;
                self.step(Input::Park { client, reloading: kind == 3 })
            }
            5..7 => {
                let runs: Vec<_> = self.pis[pi].in_hand.drain(..).map(|card| card.run).collect();
                self.seen.extend(runs.first().map(|_| "release"));
                self.step(Input::Release { client, runs })
            }
            7..13 => self.record(pi),
            13..18 => self.deliver(pi),
            _ if self.parent.check_control(client).is_err() => {
                self.seen.insert("refused watcher");
                ensure!(!self.pis[pi].owns, "the owner is refused");
                Ok(())
            }
            _ => self.request(client),
        }
    }

    fn attach(&mut self, pi: usize) -> Result<()> {
        let client = self.next_serial();
        let parked = std::mem::replace(&mut self.pis[pi], Pi { client: Some(client), ..Pi::default() }).client;
        self.step(Input::Attach { client, host: pi.to_string(), can_answer: pi == 0 })?;
        parked.map_or(Ok(()), |old| self.step(Input::Disconnect(old)))
    }

    fn leave(&mut self, pi: usize, how: Input) -> Result<()> {
        let was_owner = std::mem::take(&mut self.pis[pi]).owns;
        self.step(how)?;
        self.seen.extend((was_owner && self.pis[1 - pi].owns).then_some("second owner"));
        Ok(())
    }

    /// Returns the one that stays, which then owns the session.
    pub fn leave_one_pi(&mut self) -> Result<usize> {
        self.attach(0)?;
        self.pis[1].client.map_or(Ok(()), |client| self.leave(1, Input::Disconnect(client))).map(|()| 0)
    }

    pub fn crash_supervisor(&mut self) -> Result<()> {
        (0..2).try_for_each(|pi| self.record(pi))?;
        let mut agents: Vec<_> = self.disk.values().cloned().collect();
        let mut recorded = BTreeSet::new();
        if self.bug != Some(Bug::IgnoresTheSession) {
            recorded.extend(agents.iter_mut().flat_map(|agent| catch_up(agent, &self.session)));
        }
        self.unsaved =
            agents.iter().filter(|agent| **agent != self.disk[&agent.id]).map(|agent| agent.id.clone()).collect();
        self.seen.extend(self.unsaved.first().map(|_| "caught up"));
        let (parent, effects) =
            Parent::restore(Restored { agents, recorded, ..Restored::default() }, SLOTS, at(self.now));
        (self.parent, self.pis, self.children) = (parent, Default::default(), Default::default());
        (self.feeder, self.line, self.is_shutting_down, self.has_exited) = Default::default();
        // The user's own Pi outlives a supervisor.
        self.jobs.retain(|_, job| *job == Job::Open);
        self.perform(effects)?;
        let closed = self.parent.taken_over().map(|agent| agent.id.clone()).filter(|id| !self.jobs.contains_key(id));
        closed.collect::<Vec<_>>().into_iter().try_for_each(|id| self.step(Input::ClosedByUser(id)))
    }

    fn request(&mut self, client: ClientId) -> Result<()> {
        let ticket = Ticket { client, request: self.next_serial() };
        let id = format!("r{}", ticket.request);
        let target = self.pick(self.parent.agents().map(|agent| agent.id.clone()).collect());
        let planned = match (self.roll(14), target) {
            (10..12, Some(agent)) => return self.prestart(client, agent),
            (12, Some(agent)) => return self.step(Input::Abandon { client, calls: vec![agent.to_string()] }),
            (13, Some(agent)) => {
                return self.step(Input::Answer {
                    agent,
                    dialog: String::new(),
                    answer: DialogAnswer::Confirmed(true),
                });
            }
            (0..3, Some(target)) => self.parent.plan_message(client, &target, message(&id, self.now)),
            (3, Some(target)) => {
                let by = self.pick(vec![Actor::Model, Actor::User]).unwrap_or_default();
                return self.step(Input::Stop { ticket, target: Some(target.to_string()), by });
            }
            (4, Some(target)) => {
                self.may_repeat.insert(ticket.request);
                return self.step(Input::Read { ticket, target: target.to_string() });
            }
            (5, _) => {
                let all = self.roll(2) == 0;
                return self.step(Input::Wait { ticket, targets: Vec::new(), all, elsewhere: Vec::new() });
            }
            (6, _) => return self.step(Input::Cancel(Ticket { client, request: ticket.request - 1 })),
            (kind, first) => {
                let mut agent = draft(&id);
                let on_top_of = first.filter(|_| self.roll(4) == 0).map(|first| draft(&first).address());
                agent.spec.worktree = Some(WorktreePlan { on_top_of, ..WorktreePlan::default() });
                agent.spec.fork = (kind == 7).then(|| Fork {
                    kind: ForkKind::Full,
                    pi_args: Vec::new(),
                    template_list: String::new(),
                    inherited: 0,
                });
                self.parent.plan_spawn(client, agent, message(&id, self.now))
            }
        };
        let planned = match planned {
            Ok(planned) if !self.disk_is_full => planned,
            Err(error) if !self.is_shutting_down && !error.to_string().contains("taken over") => return Err(error),
            _ => return Ok(()),
        };
        self.save(planned.clone())?;
        self.accepted_messages.push(format!("<{id}>"));
        self.step(Input::Accept { client, agent: Box::new(planned), slots: SLOTS, shell_env: None })
    }

    fn prestart(&mut self, client: ClientId, agent: AgentId) -> Result<()> {
        if !self.parent.may_prestart(&agent, false, SLOTS) {
            return Ok(());
        }
        let prestart = Prestart { client, call: agent.to_string(), is_fork: false };
        self.step(Input::Prestart { agent: agent.clone(), prestart, slots: SLOTS })?;
        self.begin(&agent, Job::Prestart)
    }

    fn offered(&self) -> Vec<RunId> {
        self.parent.agents().flat_map(|agent| stored_view(agent).offers).map(|offer| offer.run).collect()
    }

    fn acknowledge(&mut self, pi: usize) -> Result<()> {
        let recorded = self.offered().into_iter().filter(|run| self.pis[pi].owns && self.session.contains_key(run));
        self.step(Input::Acknowledge(recorded.collect()))
    }

    /// It asks for all that is offered, so that only the state keeps it from getting one twice.
    pub fn deliver(&mut self, pi: usize) -> Result<()> {
        let Some(client) = self.pis[pi].client else { return Ok(()) };
        self.acknowledge(pi)?;
        self.step(Input::Claim { ticket: Ticket { client, request: 0 }, runs: self.offered() })?;
        if self.bug == Some(Bug::AcknowledgesOnClaim) {
            self.step(Input::Acknowledge(self.pis[pi].in_hand.iter().map(|card| card.run.clone()).collect()))?;
        }
        Ok(())
    }

    pub fn record(&mut self, pi: usize) -> Result<()> {
        for card in std::mem::take(&mut self.pis[pi].in_hand) {
            let run = card.run.clone();
            ensure!(self.session.insert(run.clone(), card).is_none(), "{run} is recorded twice");
        }
        Ok(())
    }
}
