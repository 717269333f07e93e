//! Performs what the state asks for.

use super::connection::reply_frame;
use super::{Supervisor, run};
use crate::driver::{Command, Launch, Reporter};
use crate::model::{Agent, AgentId, Cause, Remark};
use crate::os::files;
use crate::protocol::{Frame, MemberTurn, Results, request};
use crate::state::{Effect, Input, RunRef, Ticket};
use crate::store;
use crate::wording::envelope::{self, Finished};
use crate::wording::{note, remark, text::CAP};
use std::collections::{HashMap, HashSet};
use tokio::sync::{mpsc, oneshot};

/// Gives the error of a save, or closes once that has succeeded.
type SaveFailure = oneshot::Receiver<String>;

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
        let mut saves = HashMap::new();
        for effect in effects {
            match effect {
                Effect::Save(id) => {
                    let failure = self.save(id.clone());
                    saves.insert(id, failure);
                }
                Effect::Show(id) => self.show(&id),
                Effect::Hide(id) => {
                    self.unsaved.remove(&id);
                    self.send_to_each(self.attached_pis(), Frame::Removed(id));
                }
                Effect::EndPrestart(id) => self.end_prestart(&id),
                Effect::CancelLanding(ticket) => self.cancel_landing(ticket),
                Effect::HandBack(id) => self.begin_hand_back(&id),
                Effect::Exit => self.exit_at_once(),
                Effect::Launch(id) => self.launch(saves.remove(&id), id),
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
                    self.note_end_for_rehearsal(&id);
                }
                Effect::Answer { agent, dialog, answer } => self.command(&agent, Command::Answer(dialog, answer)),
                Effect::Settled(ticket, id) => self.reply::<request::Join>(ticket, Ok(self.settled(&id))),
                Effect::Turn { ticket, agent, turn } => {
                    let agent = self.state.knows(&agent).then(|| self.settled(&agent));
                    self.reply::<request::Offer>(ticket, Ok(MemberTurn { turn, agent }));
                }
                Effect::GroupEnded(ticket, end) => self.reply::<request::OpenGroup>(ticket, Ok(end)),
                Effect::Cost { client, dollars } => self.send(client, Frame::Cost(dollars)),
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
                    self.send(client, Frame::Owner(owns));
                }
                Effect::Reply { ticket, results, remarks } => self.give(ticket, &results, &remarks),
            }
        }
    }

    fn save(&mut self, id: AgentId) -> SaveFailure {
        let agent = self.state.agent(&id).clone();
        // A shell that gets its reply meanwhile is still told of a failure.
        let shells = self.state.waiting_shells();
        let (report, failure) = oneshot::channel();
        *self.pending_saves.entry(id).or_default() += 1;
        let write = move || {
            let saved = store::save(&agent).map(|()| files::make_private(&agent.session_file()));
            (agent, saved)
        };
        self.on_disk(write, move |this, (agent, saved)| {
            this.count_save(&agent.id, saved.is_ok());
            let warning = match saved {
                Ok(Ok(())) => return,
                Ok(Err(error)) => {
                    // The same words for every agent, so that a file system without modes is warned of once.
                    let storage = store::storage_of(&agent).display();
                    format!("Cannot make sessions in {storage} private: {error}. Check who can read that folder.")
                }
                Err(error) => {
                    let kind = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
                    tracing::error!(agent = %agent.id, ?kind, "cannot save");
                    report.send(format!("{error:#}")).ok();
                    format!("{error:#}. Free some space: a crash would now lose the state of {}.", agent.name)
                }
            };
            this.warn_with_shells(warning, &shells | &this.state.waiting_shells());
        });
        failure
    }

    fn count_save(&mut self, id: &AgentId, is_saved: bool) {
        match self.pending_saves.get_mut(id) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.pending_saves.remove(id)),
        }
        if !is_saved && self.state.knows(id) {
            self.unsaved.insert(id.clone());
        } else {
            self.unsaved.remove(id);
        }
    }

    /// Results that do not fit into the reply are free again.
    fn give(&mut self, ticket: Ticket, results: &[RunRef], remarks: &[Remark]) {
        let text = remark::describe(remarks);
        if results.is_empty() {
            return self.reply::<request::Wait>(ticket, Ok(Results { text, results: Vec::new() }));
        }
        let results: Vec<_> = results.iter().map(|(id, index)| (self.state.agent(id).clone(), *index)).collect();
        let mut given: Vec<_> = results.iter().map(|(agent, index)| agent.runs[*index].id.clone()).collect();
        self.on_disk(
            move || wrap(&results, &text),
            move |this, reply| {
                let left_over = given.split_off(reply.results.len());
                tracing::info!(client = ticket.client, id = ticket.request, runs = ?given, "results given");
                // The reply has had its turn in the queue.
                this.send_at_once(ticket.client, &reply_frame(ticket.request, Ok(reply)));
                if !left_over.is_empty() {
                    this.feed(Input::Release { client: ticket.client, runs: left_over });
                }
            },
        );
    }

    pub(super) fn show(&mut self, id: &AgentId) {
        let joined = self.state.joined(|agent| agent == id);
        let viewers = self.connections.iter().filter(|(client, connection)| {
            connection.attached || joined.contains(client) || connection.watching.as_ref() == Some(id)
        });
        let viewers = viewers.map(|(client, _)| *client).collect();
        self.send_to_each(viewers, Frame::Agent(Box::new(self.state.view(id))));
    }

    /// A child that no longer listens has settled; the state keeps its unread messages.
    fn command(&self, id: &AgentId, command: Command) {
        self.children.get(id).map(|child| child.send(command));
    }

    fn launch(&mut self, save: Option<SaveFailure>, id: AgentId) {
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
        let reporter = self.reporter(&id);
        let workers = self.workers.clone();
        let home = self.home.clone();
        let running = async move {
            // A run that is not on record as started would be run again after a crash.
            if let Some(save) = save
                && let Ok(error) = save.await
            {
                return run::call_off(agent, launch.env, prestart, Cause::StorageFailed { error }, reporter).await;
            }
            run::run(agent, launch, prestart, workers, home, inbox, reporter).await
        };
        self.in_background(running, Self::warn_if_any);
        self.children.insert(id.clone(), commands);
        self.rewatch(&id);
    }

    fn fail(&mut self, id: AgentId, cause: Cause) {
        let prestart = self.take_any_prestart(&id);
        let env = self.state.shell_env(&id).unwrap_or_else(|| self.env.clone());
        let ending = run::call_off(self.state.agent(&id).clone(), env, prestart, cause, self.reporter(&id));
        self.in_background(ending, Self::warn_if_any);
    }

    fn reporter(&self, id: &AgentId) -> Reporter {
        Reporter { agent: id.to_owned(), supervisor: self.progress.clone() }
    }
}

/// Reads only as many answers as the reply has room for.
fn wrap(results: &[(Agent, usize)], footnote: &str) -> Results {
    let finished = results.iter().map(|(agent, index)| {
        // Twice the cap: CRLF line ends shrink on the way.
        let answer =
            store::read_answer(agent, *index, 2 * CAP.bytes as u64).unwrap_or_else(|error| format!("[{error:#}]"));
        Finished { agent, index: *index, answer }
    });
    envelope::wrap(finished, footnote)
}
