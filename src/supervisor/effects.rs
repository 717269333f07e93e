//! Performs what the state asks for.

use super::{Supervisor, run};
use crate::driver::{Command, Launch, Reporter};
use crate::model::{AgentId, Cause, Remark};
use crate::os::files;
use crate::protocol::{Frame, MemberTurn, Results, request};
use crate::state::{Effect, Input, RunRef, Ticket};
use crate::store;
use crate::wording::envelope::{self, Finished};
use crate::wording::{note, remark, text::CAP};
use anyhow::Result;
use std::collections::{HashMap, HashSet};
use tokio::sync::mpsc;

impl Supervisor {
    pub(super) fn perform(&mut self, mut effects: Vec<Effect>) {
        // Both act on the state as it is now, so once for each agent is enough, with every save first.
        effects.sort_by_key(|effect| !matches!(effect, Effect::Save(_)));
        let (mut saved, mut shown) = (HashSet::new(), HashSet::new());
        effects.retain(|effect| match effect {
            Effect::Save(id) => saved.insert(id.clone()),
            Effect::Show(id) => shown.insert(id.clone()),
            _ => true,
        });
        let mut failures = HashMap::new();
        for effect in effects {
            match effect {
                Effect::Save(id) => {
                    if let Err(error) = self.save(&id) {
                        failures.insert(id, format!("{error:#}"));
                    }
                }
                Effect::Show(id) => self.show(&id),
                Effect::Hide(id) => {
                    self.unsaved.remove(&id);
                    let pis = self.connections.values_mut().filter(|connection| connection.attached);
                    pis.for_each(|pi| pi.send(&Frame::Removed(id.clone())));
                }
                Effect::EndPrestart(id) => self.end_prestart(&id),
                Effect::CancelLanding(ticket) => self.cancel_landing(ticket),
                Effect::HandBack(id) => self.begin_hand_back(&id),
                Effect::Exit => self.exit_at_once(),
                // A run that is not on record as started would be run again after a crash.
                Effect::Launch(id) => match failures.remove(&id) {
                    Some(error) => self.fail(id, Cause::StorageFailed { error }),
                    None => self.launch(id),
                },
                Effect::Recover(id) => self.fail(id, Cause::SupervisorDied),
                Effect::Prompt(id, message) => {
                    tracing::info!(agent = %id, prompt = message.id, by = ?message.by, "message passed on");
                    self.command(&id, Command::Prompt(message));
                }
                Effect::Halt(id) => {
                    tracing::info!(agent = %id, "run is being stopped");
                    self.command(&id, Command::Halt);
                }
                Effect::Concluded((id, index)) => {
                    let run = &self.state.agent(&id).runs[index];
                    let (outcome, cause) = (run.status().word(), run.cause().map(Cause::code));
                    tracing::info!(agent = %id, run = %run.id, outcome, cause, "run ended");
                }
                Effect::Answer { agent, dialog, answer } => self.command(&agent, Command::Answer(dialog, answer)),
                Effect::Settled(ticket, id) => self.reply::<request::Join>(ticket, Ok(self.settled(&id))),
                Effect::Turn { ticket, agent, turn } => {
                    let agent = self.state.knows(&agent).then(|| self.settled(&agent));
                    self.reply::<request::Offer>(ticket, Ok(MemberTurn { turn, agent }));
                }
                Effect::GroupEnded(ticket, end) => self.reply::<request::OpenGroup>(ticket, Ok(end)),
                Effect::Cost { client, dollars } => self.send(client, &Frame::Cost(dollars)),
                Effect::KeepWorker(true) => self.workers.keep_between_runs(),
                Effect::KeepWorker(false) => {
                    let released = self.workers.stop_keeping();
                    self.in_background(async { released.await.as_ref().map(note::sweep_failure) }, Self::warn_if_any);
                }
                Effect::Owner { client, owns } => {
                    tracing::info!(client, owns, "right to deliver");
                    if let Some(env) = self.connections.get(&client).and_then(|pi| pi.env.clone()).filter(|_| owns) {
                        self.env = env;
                    }
                    self.send(client, &Frame::Owner(owns));
                }
                Effect::Reply { ticket, results, remarks } => self.give(ticket, &results, &remarks),
            }
        }
    }

    fn save(&mut self, id: &AgentId) -> Result<()> {
        let agent = self.state.agent(id);
        if let Err(error) = store::save(agent) {
            tracing::error!(agent = %id, kind = ?error.downcast_ref::<std::io::Error>().map(std::io::Error::kind), "cannot save");
            self.warn(format!("{error:#}. Free some space: a crash would now lose the state of {}.", agent.name));
            self.unsaved.insert(id.to_owned());
            return Err(error);
        }
        self.unsaved.remove(id);
        if let Err(error) = files::make_private(&agent.session_file()) {
            // The same words for every agent, so that a file system without modes is warned of once.
            let storage = agent.folder.ancestors().nth(2).unwrap_or(&agent.folder).display();
            self.warn(format!("Cannot make sessions in {storage} private: {error}. Check who can read that folder."));
        }
        Ok(())
    }

    /// Results that do not fit into the reply are free again.
    fn give(&mut self, ticket: Ticket, results: &[RunRef], remarks: &[Remark]) {
        let text = remark::describe(remarks);
        let reply = if results.is_empty() { Results { text, results: Vec::new() } } else { self.wrap(results, &text) };
        let mut given: Vec<_> =
            results.iter().map(|(id, index)| self.state.agent(id).runs[*index].id.clone()).collect();
        let left_over = given.split_off(reply.results.len());
        if !given.is_empty() {
            tracing::info!(client = ticket.client, id = ticket.request, runs = ?given, "results given");
        }
        self.reply::<request::Wait>(ticket, Ok(reply));
        if !left_over.is_empty() {
            self.feed(Input::Release { client: ticket.client, runs: left_over });
        }
    }

    pub(super) fn show(&mut self, id: &AgentId) {
        let frame = Frame::Agent(Box::new(self.state.view(id)));
        let joined = self.state.joined(|agent| agent == id);
        for (client, connection) in &mut self.connections {
            if connection.attached || joined.contains(client) || connection.watching.as_ref() == Some(id) {
                connection.send(&frame);
            }
        }
    }

    /// A child that no longer listens has settled; the state keeps its unread messages.
    fn command(&self, id: &AgentId, command: Command) {
        self.children.get(id).map(|child| child.send(command));
    }

    fn launch(&mut self, id: AgentId) {
        let agent = self.state.agent(&id).clone();
        let launch = Launch::of(&agent, self.state.shell_env(&id).unwrap_or_else(|| self.env.clone()));
        let prestart = self.take_prestart(&launch);
        tracing::info!(
            agent = %id,
            run = %agent.run().id,
            prestarted = prestart.is_some(),
            shared = launch.uses_worker(),
            "run started"
        );
        let (commands, inbox) = mpsc::unbounded_channel();
        let running =
            run::run(agent, launch, prestart, self.workers.clone(), self.home.clone(), inbox, self.reporter(&id));
        self.in_background(running, Self::warn_if_any);
        self.children.insert(id.clone(), commands);
        self.rewatch(&id);
    }

    fn fail(&mut self, id: AgentId, cause: Cause) {
        let prestart = self.take_any_prestart(&id);
        let env = self.state.shell_env(&id).unwrap_or_else(|| self.env.clone());
        let failing = run::fail(self.state.agent(&id).clone(), env, cause, self.reporter(&id));
        let ending = async {
            let complaint = match prestart {
                Some(prestart) => prestart.abandon().await,
                None => None,
            };
            failing.await.or(complaint)
        };
        self.in_background(ending, Self::warn_if_any);
    }

    fn reporter(&self, id: &AgentId) -> Reporter {
        Reporter { agent: id.to_owned(), supervisor: self.progress.clone() }
    }

    fn wrap(&self, results: &[RunRef], footnote: &str) -> Results {
        let finished = |(id, index): &RunRef| {
            let agent = self.state.agent(id);
            // Twice the cap: CRLF line ends shrink on the way.
            let answer =
                store::read_answer(agent, *index, 2 * CAP.bytes as u64).unwrap_or_else(|error| format!("[{error:#}]"));
            Finished { agent, index: *index, answer }
        };
        envelope::wrap(results.iter().map(finished), footnote)
    }
}
