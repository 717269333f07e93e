//! Results on their way to the parent: offered until acknowledged, and claimed by one request at a time.

use super::{Effect, Parent, RunRef, Ticket, runs::past};
use crate::model::{Actor, Agent, AgentId, Run, RunId};
use crate::wording::text;
use anyhow::Result;

pub(super) struct Wait {
    pub ticket: Ticket,
    until: Until,
}

enum Until {
    /// `targets` empty means every agent, but for the runs that belong `elsewhere`.
    Results {
        targets: Vec<AgentId>,
        all: bool,
        elsewhere: Vec<RunId>,
    },
    Stopped {
        runs: Vec<RunRef>,
        hand_over: bool,
    },
}

impl Parent {
    fn run_at(&self, (agent, index): &RunRef) -> &Run {
        &self.agent(agent).runs[*index]
    }

    /// The undelivered results that nobody has claimed, oldest first.
    fn unclaimed(&self, wanted: impl Fn(&Agent, &Run) -> bool) -> Vec<RunRef> {
        let runs = self.agents().flat_map(|agent| agent.runs.iter().enumerate().map(move |(at, run)| (agent, at, run)));
        let free = runs
            .filter(|(agent, _, run)| run.is_undelivered() && !self.claims.contains_key(&run.id) && wanted(agent, run));
        let mut found: Vec<_> = free.map(|(agent, at, _)| (agent.id.clone(), at)).collect();
        found.sort_by_key(|run| self.run_at(run).end.as_ref().map(|end| end.at));
        found
    }

    fn hand(&mut self, ticket: Ticket, results: Vec<RunRef>, text: String) {
        let undelivered = results.iter().map(|run| self.run_at(run)).filter(|run| run.is_undelivered());
        let claims: Vec<_> = undelivered.map(|run| (run.id.clone(), ticket.client)).collect();
        self.claims.extend(claims);
        self.effects.push(Effect::Reply { ticket, results, text });
    }

    pub(super) fn claim(&mut self, ticket: Ticket, runs: &[RunId]) {
        let owns = self.clients.is_owner(ticket.client);
        let results = self.unclaimed(|_, run| owns && runs.contains(&run.id));
        self.hand(ticket, results, String::new());
    }

    pub(super) fn acknowledge(&mut self, runs: &[RunId]) {
        self.claims.retain(|run, _| !runs.contains(run));
        for (agent, index) in self.unclaimed(|_, run| runs.contains(&run.id)) {
            if let Some(end) = &mut self.edit(&agent).runs[index].end {
                end.acknowledged = true;
            }
        }
    }

    pub(super) fn read(&mut self, ticket: Ticket, target: &str) -> Result<()> {
        self.check_control(ticket.client)?;
        let agent = self.find(target, Actor::Model)?;
        let latest = agent.runs.iter().rposition(|run| run.end.is_some()).map(|at| (agent.id.clone(), at));
        let (name, status) = (&agent.name, agent.run().status().word());
        let text = match (agent.is_active(), &latest) {
            (false, _) => String::new(),
            (true, Some(_)) => {
                format!("That was an earlier run. {name} is {status} now; its result will arrive by itself.")
            }
            (true, None) => format!("{name} is {status} and has no answer yet. Its result will arrive by itself."),
        };
        self.hand(ticket, latest.into_iter().collect(), text);
        Ok(())
    }

    pub(super) fn wait(&mut self, ticket: Ticket, targets: &[String], all: bool, elsewhere: Vec<RunId>) -> Result<()> {
        self.check_control(ticket.client)?;
        let targets =
            targets.iter().map(|target| Ok(self.find(target, Actor::Model)?.id.clone())).collect::<Result<_>>()?;
        self.waits.push(Wait { ticket, until: Until::Results { targets, all, elsewhere } });
        Ok(())
    }

    pub(super) fn await_stop(&mut self, ticket: Ticket, agents: Vec<AgentId>, hand_over: bool) {
        let runs = agents.into_iter().map(|id| (id.clone(), self.agent(&id).runs.len() - 1)).collect();
        self.waits.push(Wait { ticket, until: Until::Stopped { runs, hand_over } });
    }

    pub(super) fn cancel(&mut self, ticket: Ticket) {
        if let Some(at) = self.waits.iter().position(|wait| wait.ticket == ticket) {
            self.waits.remove(at);
            self.reply(ticket, "The wait was ended early. Results will arrive by themselves.".into());
        }
    }

    pub(super) fn serve_waits(&mut self) {
        for wait in std::mem::take(&mut self.waits) {
            match self.due(&wait.until) {
                Some((results, text)) => self.hand(wait.ticket, results, text),
                None => self.waits.push(wait),
            }
        }
    }

    fn due(&self, until: &Until) -> Option<(Vec<RunRef>, String)> {
        match until {
            Until::Stopped { runs, .. } if runs.iter().any(|run| self.run_at(run).end.is_none()) => None,
            // A wait that was made in the same turn may have taken the result first.
            Until::Stopped { runs, hand_over: true }
                if runs.iter().all(|run| !self.claims.contains_key(&self.run_at(run).id)) =>
            {
                Some((runs.clone(), String::new()))
            }
            Until::Stopped { runs, .. } if runs.is_empty() => Some((Vec::new(), "No agent is running.".into())),
            Until::Stopped { runs, .. } => {
                let line = |run: &RunRef| format!("{} {}.", self.agent(&run.0).name, past(self.run_at(run).status()));
                Some((Vec::new(), runs.iter().map(line).collect::<Vec<_>>().join(" ")))
            }
            Until::Results { targets, all, elsewhere } => {
                let wanted = |agent: &Agent, run: &Run| match targets.is_empty() {
                    true => !agent.spec.is_private() && !elsewhere.contains(&run.id),
                    false => targets.contains(&agent.id),
                };
                let working = self.agents().any(|agent| agent.is_active() && wanted(agent, agent.run()));
                let mut results = self.unclaimed(wanted);
                if working && (*all || results.is_empty()) {
                    return None;
                }
                results.truncate(if *all { usize::MAX } else { 1 });
                let earlier: Vec<_> =
                    targets.iter().filter(|id| !results.iter().any(|(agent, _)| agent == *id)).collect();
                let mut text = String::from(if results.is_empty() { "Nothing to wait for. " } else { "" });
                if !earlier.is_empty() && (*all || results.is_empty()) {
                    let names = text::choices(earlier.iter().map(|id| &self.agent(id).name));
                    text += &format!("Already delivered: {names}. read_agent_response repeats a result.");
                }
                Some((results, text.trim_end().to_owned()))
            }
        }
    }
}
