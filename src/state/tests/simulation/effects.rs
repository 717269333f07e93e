//! The supervisor's part: performing effects, and judging each.

use super::world::{Bug, Child, Job, Life, World};
use crate::model::*;
use crate::state::tests::scene::at;
use crate::state::*;
use crate::wording::envelope::{Finished, wrap};
use anyhow::{Result, ensure};

impl World {
    pub fn step(&mut self, input: Input) -> Result<()> {
        self.sent.insert(super::kind_of(&input));
        let effects = self.parent.step(input, at(self.now))?;
        self.perform(effects)
    }

    pub fn pass_time(&mut self) -> Result<()> {
        self.now += self.roll(8000) as Millis;
        self.step(Input::Tick)?;
        ensure!(self.parent.deadline().is_none_or(|at| at > self.now), "a deadline has passed unheeded");
        Ok(())
    }

    pub fn save_the_unsaved(&mut self) -> Result<()> {
        self.perform(self.unsaved.iter().cloned().map(Effect::Save).collect())
    }

    pub fn perform(&mut self, effects: Vec<Effect>) -> Result<()> {
        let failing = || Child { life: Life::Settled, must_fail: true, ..Child::default() };
        for effect in effects {
            match effect {
                Effect::Save(id) if self.disk_is_full => {
                    self.seen.insert("failed save");
                    self.unsaved.insert(id);
                }
                Effect::Save(id) => self.save(self.parent.agent(&id).clone())?,
                Effect::Show(id) => self.check_stored(&id)?,
                Effect::Launch(id) => {
                    let child = if self.unsaved.contains(&id) { failing() } else { Child::default() };
                    let is_first = child.must_fail || self.launched.insert(self.disk[&id].run().id.clone());
                    ensure!(is_first, "a run of {id} is run twice");
                    ensure!(!self.is_shutting_down, "{id} starts during the shutdown");
                    if let Some(first) = self.parent.agent(&id).on_top_of() {
                        self.seen.insert("follower");
                        let is_at_work =
                            self.children.get(&first.id).is_some_and(|child| matches!(child.life, Life::Working));
                        ensure!(!is_at_work, "{id} starts while its first is at work");
                    }
                    if self.jobs.get(&id) == Some(&Job::Prestart) {
                        self.seen.insert("adopted prestart");
                        self.jobs.remove(&id);
                    }
                    self.check_unused(&id)?;
                    self.children.insert(id.clone(), child);
                    // The other kind may be over its limit, with runs that a full disk left on record as running.
                    let is_fork = |id: &AgentId| self.disk[id].spec.fork.is_some();
                    let alike = self.children.keys().filter(|other| is_fork(other) == is_fork(&id)).count();
                    ensure!(alike <= self.parent.slots.of(is_fork(&id)), "too many processes");
                }
                Effect::Recover(id) => drop(self.children.insert(id, failing())),
                Effect::Prompt(id, message) => self.children.entry(id).or_default().inbox.push_back(message),
                Effect::Halt(id) => self.children.entry(id).or_default().must_fail = true,
                Effect::Reply { ticket, results, .. } => {
                    results.into_iter().try_for_each(|run| self.give(ticket, run))?
                }
                Effect::Owner { client, owns } => {
                    self.pis.iter_mut().filter(|pi| pi.client == Some(client)).for_each(|pi| pi.owns = owns);
                    ensure!(!self.pis.iter().all(|pi| pi.owns), "two Pis have the right to deliver");
                }
                Effect::EndPrestart(id) => {
                    ensure!(self.jobs.remove(&id) == Some(Job::Prestart), "{id} has no prestart")
                }
                Effect::HandBack(id) => self.begin(&id, Job::HandBack)?,
                Effect::Settled(..) | Effect::Turn { .. } | Effect::GroupEnded(..) => {
                    self.feeder.as_mut().map_or(Ok(()), |feeder| feeder.hear(effect, &self.parent))?
                }
                Effect::Cost { .. } | Effect::KeepWorker(_) => {}
                Effect::Exit => self.has_exited = true,
                Effect::Answer { .. } | Effect::Concluded(_) | Effect::Hide(_) | Effect::CancelLanding(_) => {}
            }
        }
        if self.bug == Some(Bug::ForgetsClaims) {
            self.parent.claims.clear();
        }
        Ok(())
    }

    fn check_stored(&self, id: &AgentId) -> Result<()> {
        ensure!(
            self.unsaved.contains(id) || self.disk[id] == *self.parent.agent(id),
            "{id} is told of before it is stored"
        );
        Ok(())
    }

    pub fn save(&mut self, agent: Agent) -> Result<()> {
        for (run, end) in agent.runs.iter().filter_map(|run| Some((run, run.end.clone()?))) {
            let end = End { acknowledged: false, wake: false, ..end };
            ensure!(*self.outcomes.entry(run.id.clone()).or_insert(end.clone()) == end, "{} has two outcomes", run.id);
        }
        self.unsaved.remove(&agent.id);
        self.disk.insert(agent.id.clone(), agent);
        Ok(())
    }

    fn give(&mut self, ticket: Ticket, (id, index): RunRef) -> Result<()> {
        self.check_stored(&id)?;
        let card = wrap([Finished { agent: self.parent.agent(&id), index, answer: String::new() }].into_iter(), "")
            .results
            .remove(0);
        let is_in_hand = self.pis.iter().flat_map(|pi| &pi.in_hand).any(|held| held.run == card.run);
        if is_in_hand || self.session.contains_key(&card.run) {
            self.seen.insert("repeat");
            ensure!(self.may_repeat.contains(&ticket.request), "{} is handed over twice", card.run);
            return Ok(());
        }
        let pi = self.pis.iter_mut().find(|pi| pi.client == Some(ticket.client) && pi.owns && !pi.is_parked);
        pi.ok_or_else(|| anyhow::anyhow!("{} goes to a Pi that cannot deliver it", card.run))?.in_hand.push(card);
        Ok(())
    }
}
