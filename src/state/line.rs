//! Requests that wait for an agent to become free. A client's later requests wait behind them, and so keep their order.

use super::occupation::Occupation;
use super::{ClientId, Parent};
use crate::model::Actor;
use std::collections::{BTreeMap, VecDeque};

/// What a request needs of the agents that it names.
pub enum Need {
    Nothing,
    /// Its record, which a hand-back or a removal is about to change.
    Record(String),
    /// The agents to itself, so their last runs' processes must have gone too.
    Exclusive(Vec<String>),
}

pub struct Line<T>(BTreeMap<ClientId, VecDeque<(Need, T)>>);

impl<T> Default for Line<T> {
    fn default() -> Self {
        Line(BTreeMap::new())
    }
}

impl<T> Line<T> {
    pub fn join(&mut self, client: ClientId, need: Need, request: T) {
        self.0.entry(client).or_default().push_back((need, request));
    }

    pub fn leave(&mut self, client: ClientId) {
        self.0.remove(&client);
    }

    pub fn next(&mut self, parent: &Parent) -> Option<T> {
        self.0.retain(|_, requests| !requests.is_empty());
        let ready = self.0.values_mut().find(|requests| !parent.must_wait(&requests[0].0))?;
        ready.pop_front().map(|(_, request)| request)
    }
}

impl Parent {
    /// Only for what passes by itself in a moment. Anything else is a reason to refuse.
    fn must_wait(&self, need: &Need) -> bool {
        let is_passing = |target: &str, is_exclusive: bool| {
            let agent = self.find(target, Actor::User).ok();
            match self.occupied.0.get(agent.map_or(target, |agent| &agent.id)) {
                Some(Occupation::HandBack | Occupation::Removal(_)) => true,
                Some(Occupation::Run(_)) => is_exclusive && agent.is_some_and(|agent| !agent.is_active()),
                _ => false,
            }
        };
        match need {
            Need::Nothing => false,
            Need::Record(target) => is_passing(target, false),
            Need::Exclusive(targets) => targets.iter().any(|target| is_passing(target, true)),
        }
    }
}
