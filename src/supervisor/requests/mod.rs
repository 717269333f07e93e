//! Turns requests into inputs of the state, and answers them.

pub mod accept;
mod acknowledge;
pub mod hand_back;
mod keep;
mod listing;
pub mod prepare;
pub mod removal;
mod report;
mod shell;
pub mod take_over;
mod viewer;

use super::Supervisor;
use super::connection::{Incoming, reply_frame};
use crate::home::config::{Config, OnQuit};
use crate::model::AgentId;
use crate::protocol::request::{self, Call, Request};
use crate::protocol::{Frame, Text, VERSION};
use crate::state::{ClientId, Input, Need, Ticket};
use crate::wording::receipt;
use anyhow::{Result, anyhow};
use prepare::Work;
use std::sync::Arc;

fn need(work: &Work) -> Need {
    let Work::Plain(request) = work else { return Need::Nothing };
    match request {
        Request::Send(call) => Need::Record(call.target.clone()),
        Request::Offer(call) => Need::Record(call.agent.to_string()),
        Request::HandBack(call) => Need::Record(call.agent.to_string()),
        Request::Land(call) => Need::Exclusive(call.targets.iter().map(|target| target.agent.clone()).collect()),
        Request::Reserve(call) => Need::Exclusive(call.targets.iter().map(AgentId::to_string).collect()),
        Request::Reconnect(call) => Need::Exclusive(vec![call.agent.to_string()]),
        Request::AwaitPane(call) => Need::Exclusive(vec![call.agent.to_string()]),
        Request::TakeOver(call) => Need::Exclusive(vec![call.agent.to_string()]),
        Request::Remove(call) => Need::Exclusive(vec![call.agent.to_string()]),
        _ => Need::Nothing,
    }
}

impl Supervisor {
    pub fn receive(&mut self, client: ClientId, incoming: Incoming) {
        if !self.may_take_now(client, &incoming) {
            return self.postponed.push_back((client, incoming));
        }
        let Incoming::Request(id, work) = incoming else {
            tracing::info!(client, "disconnected");
            self.connections.remove(&client);
            self.line.leave(client);
            self.cancel_jobs(|ticket| ticket.client == client);
            self.feed(Input::Disconnect(client));
            self.detach_repairs(client);
            return self.unload_delivered_items();
        };
        self.postpone_exit();
        let ticket = Ticket { client, request: id };
        if self.is_admitting() {
            return self.serve(ticket, work);
        }
        let work = work.and_then(|work| self.recall(work));
        let need = work.as_ref().map_or(Need::Nothing, need);
        if !matches!(need, Need::Nothing) {
            self.notice_closed_pis();
        }
        self.line.join(client, need, (ticket, work));
    }

    /// During an admission, only a request that alters nothing is served, and only in its client's order.
    fn may_take_now(&self, client: ClientId, incoming: &Incoming) -> bool {
        let Some(admitted) = self.disk.admitted() else { return true };
        let only_looks = match incoming {
            Incoming::Request(_, Ok(Work::Plain(Request::Hello(call)))) => call.version == VERSION,
            Incoming::Request(_, Ok(Work::Plain(Request::List(_)))) => true,
            _ => false,
        };
        only_looks && client != admitted && self.postponed.iter().all(|(other, _)| *other != client)
    }

    pub fn serve_line(&mut self) {
        while !self.is_admitting() {
            if let Some((ticket, work)) = self.line.next(&self.state) {
                self.serve(ticket, work);
            } else if let Some((client, incoming)) = self.postponed.pop_front() {
                self.receive(client, incoming);
            } else {
                break;
            }
        }
    }

    fn serve(&mut self, ticket: Ticket, work: Result<Work>) {
        // A batch's item may have been unloaded while the request waited.
        match work.and_then(|work| self.recall(work)) {
            Ok(Work::Plain(request)) => self.dispatch(ticket, request),
            Ok(Work::TemplateModel(name)) => self.reply::<request::TemplateModel>(ticket, Ok(name)),
            Ok(Work::Prestart(planned, snapshot)) => {
                self.prestart_new(ticket, *planned, snapshot).unwrap_or_else(|error| self.refuse(ticket, error))
            }
            Ok(Work::Start(planned, order)) => {
                self.spawn(ticket, *planned, *order).unwrap_or_else(|error| self.refuse(ticket, error))
            }
            Err(error) => self.refuse(ticket, error),
        }
    }

    fn dispatch(&mut self, ticket: Ticket, request: Request) {
        let client = ticket.client;
        match request {
            Request::Hello(call) => self.hello(ticket, call.version),
            Request::Attach(call) => self.answer(ticket, *call, Self::attach),
            Request::Park(call) => self.answer(ticket, *call, Self::park),
            Request::Quit(call) => self.answer(ticket, *call, Self::quit),
            Request::PrestartResume(call) => self.answer(ticket, *call, Self::prestart_resume),
            Request::Abandon(call) => self.pass_on(ticket, *call, |call| Input::Abandon { client, calls: call.calls }),
            Request::Send(call) => {
                self.send_message(client, *call, move |this, receipt| this.reply::<request::Send>(ticket, receipt))
            }
            Request::Keep(call) => self.keep(ticket, *call).unwrap_or_else(|error| self.refuse(ticket, error)),
            Request::Diff(call) => self.diff(ticket, *call).unwrap_or_else(|error| self.refuse(ticket, error)),
            Request::Land(call) => self.land(ticket, call).unwrap_or_else(|error| self.refuse(ticket, error)),
            Request::LandAndRepair(call) => {
                self.land_and_repair(ticket, *call).unwrap_or_else(|error| self.refuse(ticket, error))
            }
            Request::Reserve(call) => {
                let reply = self.reserve(ticket, *call);
                self.reply::<request::Reserve>(ticket, reply);
            }
            Request::Refresh(call) => self.refresh(ticket, *call),
            Request::CommitMessage(call) => self.commit_message(ticket, *call),
            Request::Reconnect(call) => self.answer(ticket, *call, Self::reconnect),
            Request::AwaitPane(call) => self.answer(ticket, *call, Self::await_pane),
            Request::TakeOver(call) => self.take_over(ticket, *call).unwrap_or_else(|error| self.refuse(ticket, error)),
            Request::HandBack(call) => self.answer(ticket, *call, Self::hand_back),
            Request::List(call) => self.list(ticket, *call),
            Request::Watch(call) => self.answer(ticket, *call, |this, client, call| {
                this.watch(client, call.agent);
                Ok(())
            }),
            Request::Join(call) => self.defer(ticket, *call, |call| Input::Join { ticket, agent: call.agent }),
            Request::OpenGroup(call) => {
                self.defer(ticket, *call, |call| Input::OpenGroup { ticket, rules: call.rules })
            }
            Request::Offer(call) => self.offer(ticket, *call).unwrap_or_else(|error| self.refuse(ticket, error)),
            Request::EndGroup(call) => self.pass_on(ticket, *call, |call| Input::EndGroup { client, end: call.end }),
            Request::Remove(call) => self.remove(ticket, *call).unwrap_or_else(|error| self.refuse(ticket, error)),
            Request::Retire(call) => self.answer(ticket, *call, Self::retire),
            Request::Stop(call) => {
                self.defer(ticket, *call, |call| Input::Stop { ticket, target: call.target, by: call.by })
            }
            Request::Wait(call) => self.defer(ticket, *call, |request::Wait { targets, all, elsewhere }| Input::Wait {
                ticket,
                targets,
                all,
                elsewhere,
            }),
            Request::Read(call) => self.defer(ticket, *call, |call| Input::Read { ticket, target: call.target }),
            Request::Report(call) => self.report(ticket, *call).unwrap_or_else(|error| self.refuse(ticket, error)),
            Request::Claim(call) => self.defer(ticket, *call, |call| Input::Claim { ticket, runs: call.runs }),
            Request::Cancel(call) => {
                self.cancel_repairs(Ticket { client, request: call.request });
                self.cancel_jobs(|other| other == Ticket { client, request: call.request });
                self.pass_on(ticket, *call, |call| Input::Cancel(Ticket { client, request: call.request }))
            }
            Request::Release(call) => self.pass_on(ticket, *call, |call| Input::Release { client, runs: call.runs }),
            Request::Acknowledge(call) => self.answer(ticket, *call, Self::acknowledge),
            Request::Answer(call) => self.pass_on(ticket, *call, |request::Answer { agent, dialog, answer }| {
                Input::Answer { agent, dialog, answer }
            }),
            Request::TemplateModel(_)
            | Request::PrestartSpawn(_)
            | Request::PrestartFork(_)
            | Request::Spawn(_)
            | Request::Fork(_) => {
                unreachable!("these come prepared")
            }
        }
    }

    fn answer<C: Call>(&mut self, ticket: Ticket, call: C, handler: fn(&mut Self, ClientId, C) -> Result<C::Reply>) {
        let reply = handler(self, ticket.client, call);
        self.reply::<C>(ticket, reply);
    }

    /// For a request that only the state has to hear of.
    fn pass_on<C: Call<Reply = ()>>(&mut self, ticket: Ticket, call: C, input: impl FnOnce(C) -> Input) {
        let reply = self.step(input(call));
        self.reply::<C>(ticket, reply);
    }

    /// For a request that the state answers, now or later.
    fn defer<C: Call>(&mut self, ticket: Ticket, call: C, input: impl FnOnce(C) -> Input) {
        if let Err(error) = self.step(input(call)) {
            self.refuse(ticket, error);
        }
    }

    pub fn reply<C: Call>(&mut self, ticket: Ticket, reply: Result<C::Reply>) {
        if reply.is_err() {
            tracing::info!(client = ticket.client, id = ticket.request, "refused");
        }
        self.send(ticket.client, reply_frame(ticket.request, reply));
    }

    /// For a reply that promises nothing, and so need not wait for the disk.
    fn reply_at_once<C: Call>(&mut self, ticket: Ticket, reply: Result<C::Reply>) {
        self.send_at_once(ticket.client, &reply_frame(ticket.request, reply));
    }

    /// An error has one shape, whatever the request.
    fn refuse(&mut self, ticket: Ticket, error: anyhow::Error) {
        self.reply::<request::Hello>(ticket, Err(error));
    }

    /// To another version, an idle supervisor replies only with the `bye` of its leaving.
    fn hello(&mut self, ticket: Ticket, version: u32) {
        if version == VERSION {
            self.notice_closed_pis();
            self.reply_at_once::<request::Hello>(ticket, Ok(()));
        } else if self.is_busy() {
            let busy = "Another version of Offshoot is finishing this session's runs. Their results will arrive; try again then.";
            self.refuse(ticket, anyhow!(busy));
        } else {
            self.feed(Input::Retire);
        }
    }

    fn attach(
        &mut self,
        client: ClientId,
        request::Attach { host, can_answer, runtime }: request::Attach,
    ) -> Result<()> {
        if let Some(connection) = self.connections.get_mut(&client) {
            (connection.attached, connection.env) = (true, Some(Arc::new(runtime.env.clone())));
        }
        self.send(client, Frame::Agents(self.state.agents().map(|agent| self.state.view(&agent.id)).collect()));
        self.warnings.clone().into_iter().for_each(|warning| self.send(client, Frame::Warning(warning)));
        self.step(Input::Attach { client, host, can_answer })?;
        self.resume_repairs(&runtime);
        Ok(())
    }

    fn park(&mut self, client: ClientId, request::Park { reloading }: request::Park) -> Result<()> {
        self.connections.entry(client).and_modify(|connection| connection.attached = false);
        self.watch(client, None);
        self.step(Input::Park { client, reloading })
    }

    fn quit(&mut self, client: ClientId, _: request::Quit) -> Result<Text> {
        let keep = Config::read_or_salvage(&self.home).on_quit == OnQuit::Keep;
        let affected = self.state.agents().filter(|agent| agent.is_active() && self.state.is_host(client));
        let text = receipt::farewell(&affected.map(|agent| &agent.name).collect::<Vec<_>>(), keep);
        if !keep && self.state.is_host(client) {
            self.stop_repairs_of_pi();
        }
        self.step(Input::Quit { client, keep })?;
        Ok(Text { text })
    }
}
