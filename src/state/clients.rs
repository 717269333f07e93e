//! Which Pi holds the right to deliver, and what its coming and going means for the runs.

use super::results::Holder;
use super::{ClientId, Effect, Parent};
use crate::model::{Agent, Cause, Millis};
use anyhow::{Result, ensure};

/// How long the right to deliver is kept for the Pi that started the supervisor.
const STARTER_GRACE: Millis = 2000;

#[derive(PartialEq)]
enum Presence {
    Here,
    Reloading,
    /// It shows another session, and may come back.
    Away,
}

struct Pi {
    client: ClientId,
    host: String,
    can_answer: bool,
    presence: Presence,
}

#[derive(Default)]
pub(super) struct Clients {
    pis: Vec<Pi>,
    owner: Option<ClientId>,
    starter: Option<(String, Millis)>,
    /// The last Pi quit and left its runs to work on.
    kept: bool,
}

impl Clients {
    pub fn expecting(starter: Option<String>, now: Millis) -> Clients {
        Clients { starter: starter.map(|host| (host, now + STARTER_GRACE)), ..Clients::default() }
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.starter.as_ref().map(|(_, until)| *until)
    }

    /// False after a crash of Pi: queued runs then wait rather than spend unwatched.
    pub fn allow_spending(&self) -> bool {
        self.kept || !self.pis.is_empty()
    }

    pub fn can_answer(&self) -> bool {
        self.pis.iter().any(|pi| Some(pi.client) == self.owner && pi.can_answer)
    }

    pub fn is_owner(&self, client: ClientId) -> bool {
        self.owner == Some(client)
    }

    fn is_watcher(&self, client: ClientId) -> bool {
        !self.is_owner(client) && self.pis.iter().any(|pi| pi.client == client)
    }
}

impl Parent {
    pub(super) fn attach(&mut self, client: ClientId, host: String, can_answer: bool) {
        let was_owner = self.clients.pis.iter().any(|pi| pi.host == host && self.clients.is_owner(pi.client));
        let started_us = self.clients.starter.take_if(|(starter, _)| *starter == host).is_some();
        self.clients.pis.retain(|pi| pi.host != host);
        self.clients.pis.push(Pi { client, host, can_answer, presence: Presence::Here });
        self.clients.kept = false;
        if was_owner || started_us { self.hand_over(Some(client)) } else { self.elect() }
    }

    pub(super) fn park(&mut self, client: ClientId, reloading: bool) {
        for pi in self.clients.pis.iter_mut().filter(|pi| pi.client == client) {
            pi.presence = if reloading { Presence::Reloading } else { Presence::Away };
        }
        self.forget_requests(client);
        self.end_prestarts(|prestart| prestart.client == client);
        self.elect();
    }

    /// Whether the runs depend on this Pi: it has hosted the session, and no other Pi has taken that over.
    pub fn is_host(&self, client: ClientId) -> bool {
        let hosted = self.clients.pis.iter().any(|pi| pi.client == client);
        hosted && self.clients.owner.is_none_or(|owner| owner == client)
    }

    pub(super) fn quit(&mut self, client: ClientId, keep: bool) {
        if self.is_host(client) {
            if keep { self.clients.kept = true } else { self.stop_all(Cause::ParentQuit) }
        }
        self.disconnect(client);
    }

    pub(super) fn disconnect(&mut self, client: ClientId) {
        self.clients.pis.retain(|pi| pi.client != client);
        self.groups.remove(&client);
        self.cancel_landings(|_, ticket| ticket.client == client);
        self.forget_requests(client);
        self.end_prestarts(|prestart| prestart.client == client);
        self.elect();
    }

    pub(super) fn stop_expecting(&mut self) {
        if self.clients.starter.take_if(|(_, until)| *until <= self.now.steady).is_some() {
            self.elect();
        }
    }

    /// A watcher may act only when the owner has nothing at stake.
    pub fn check_control(&self, client: ClientId) -> Result<()> {
        ensure!(
            !(self.clients.is_watcher(client) && self.agents().any(Agent::is_outstanding)),
            "This session is also open in another Pi, which owns its agents. Use that Pi, or close it."
        );
        Ok(())
    }

    pub(super) fn take_control(&mut self, client: ClientId) {
        if self.clients.is_watcher(client) {
            self.clients.starter = None;
            self.hand_over(Some(client));
        }
    }

    fn elect(&mut self) {
        let Clients { pis, owner, starter, .. } = &self.clients;
        let stays = pis.iter().find(|pi| Some(pi.client) == *owner && pi.presence != Presence::Away);
        let next = pis.iter().find(|pi| starter.is_none() && pi.presence == Presence::Here);
        self.hand_over(stays.or(next).map(|pi| pi.client));
    }

    fn hand_over(&mut self, next: Option<ClientId>) {
        let previous = std::mem::replace(&mut self.clients.owner, next);
        if previous != next {
            if let Some(client) = previous {
                self.forget_requests(client);
                self.effects.push(Effect::Owner { client, owns: false });
            }
            self.effects.extend(next.map(|client| Effect::Owner { client, owns: true }));
        }
        self.decline_unanswerable();
    }

    fn forget_requests(&mut self, client: ClientId) {
        self.claims.retain(|_, holder| *holder != Holder::Client(client));
        self.waits.retain(|wait| wait.ticket.client != client);
    }
}
