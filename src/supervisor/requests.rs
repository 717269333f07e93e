//! Turns requests into inputs of the state.

use super::connection::{Incoming, Work};
use super::{IDLE, Supervisor};
use crate::home::config::{Config, OnQuit};
use crate::protocol::{Frame, Reply, Request, VERSION};
use crate::state::{ClientId, Input, Message, Ticket};
use crate::wording::text;
use anyhow::{Result, bail};
use std::sync::Arc;
use tokio::time::Instant;

impl Supervisor {
    pub(super) fn receive(&mut self, client: ClientId, incoming: Incoming) {
        let Incoming::Request(id, work) = incoming else {
            self.connections.remove(&client);
            self.abandon_early(|early| early.client == client);
            return self.feed(Input::Disconnect(client));
        };
        self.idle_at = Instant::now() + IDLE;
        let outcome = work.and_then(|work| match work {
            Work::Plain(request) => self.handle(Ticket { client, request: id }, *request),
            Work::Prepared(prepared) => self.spawn(client, *prepared).map(Some),
        });
        match outcome {
            Ok(Some(reply)) => self.send(client, &Frame::Reply { id, reply }),
            Ok(None) => {}
            Err(error) => {
                self.send(client, &Frame::Error { id, message: text::clip(format!("{error:#}").trim(), 8000) })
            }
        }
    }

    /// `None` if the state gives the reply, now or later.
    fn handle(&mut self, ticket: Ticket, request: Request) -> Result<Option<Reply>> {
        let client = ticket.client;
        let (input, state_replies) = match request {
            Request::Hello { version: VERSION } => return Ok(Some(Reply::default())),
            Request::Hello { .. } if self.is_busy() => {
                bail!(
                    "Another version of Offshoot is finishing this session's runs. Their results will arrive; try again then."
                )
            }
            Request::Hello { .. } => {
                self.leaving = true;
                return Ok(None);
            }
            Request::Attach { host, can_answer, means } => {
                self.connections.entry(client).and_modify(|pi| pi.env = Some(Arc::new(means.env)));
                self.greet(client);
                (Input::Attach { client, host, can_answer }, false)
            }
            Request::Park { reloading } => {
                self.connections.entry(client).and_modify(|connection| connection.attached = false);
                self.watch(client, None);
                self.abandon_early(|early| early.client == client);
                (Input::Park { client, reloading }, false)
            }
            Request::Quit => {
                // With a configuration that cannot be read, the default holds: nothing is left running.
                let keep = Config::read(&self.home).is_ok_and(|config| config.on_quit == OnQuit::Keep);
                let farewell = self.farewell(client, keep);
                self.step(Input::Quit { client, keep })?;
                return Ok(Some(farewell.into()));
            }
            Request::Abandon => {
                self.abandon_early(|early| early.client == client);
                return Ok(Some(Reply::default()));
            }
            Request::Send { run, target, message, by, anchor, means, trust } => {
                let message =
                    Message { id: run, text: message, by, anchor, limits: Default::default(), at: self.now() };
                return self.message(client, &target, message, means, trust).map(Some);
            }
            Request::Stop { target, by } => (Input::Stop { ticket, target, by }, true),
            Request::Wait { targets, all, elsewhere } => (Input::Wait { ticket, targets, all, elsewhere }, true),
            Request::Cancel { request } => (Input::Cancel(Ticket { client, request }), false),
            Request::Read { target } => (Input::Read { ticket, target }, true),
            Request::Claim { runs } => (Input::Claim { ticket, runs }, true),
            Request::Release { runs } => (Input::Release { client, runs }, false),
            Request::Acknowledge { runs } => (Input::Acknowledge(runs), false),
            Request::Answer { agent, question, answer } => (Input::Answer { agent, question, answer }, false),
            Request::List { prefix, everywhere } => return self.list(prefix.as_deref(), everywhere).map(Some),
            Request::Others => return self.others().map(Some),
            Request::Watch { agent } => {
                self.watch(client, agent);
                return Ok(Some(Reply::default()));
            }
            Request::Anticipate { .. } | Request::Spawn { .. } | Request::Fork { .. } => {
                unreachable!("these come prepared")
            }
        };
        self.step(input)?;
        Ok((!state_replies).then(Reply::default))
    }

    fn farewell(&self, client: ClientId, keep: bool) -> String {
        let active: Vec<_> = self.state.agents().filter(|agent| agent.is_active()).map(|agent| &agent.name).collect();
        if active.is_empty() || !self.state.is_host(client) {
            return String::new();
        }
        let names = text::choices(active);
        if keep {
            format!("Still working: {names}. `offshoot list` shows how far.")
        } else {
            format!("Interrupted: {names}. To resume, reopen the session and use /subagents.")
        }
    }

    fn greet(&mut self, client: ClientId) {
        let Some(connection) = self.connections.get_mut(&client) else { return };
        connection.attached = true;
        connection.send(&Frame::Agents(self.state.agents().map(|agent| self.state.view(&agent.id)).collect()));
        self.warnings.iter().for_each(|warning| connection.send(&Frame::Warning(warning.clone())));
    }
}
