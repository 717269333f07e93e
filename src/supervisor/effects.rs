//! Performs what the state asks for.

use super::{Supervisor, runner};
use crate::driver::{Child, Command, Launch};
use crate::ipc::client::supervisor_died;
use crate::model::{Actor, AgentId};
use crate::os::files;
use crate::protocol::{Frame, Reply};
use crate::state::{Effect, RunRef};
use crate::store;
use crate::wording::envelope::{self, Finished};
use crate::wording::text::CAP;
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
                    self.unsaved.remove(&id);
                    let agent = self.state.agent(&id);
                    if let Err(error) = store::save(agent).and_then(|()| files::make_private(&agent.session_file())) {
                        self.warn(format!(
                            "{error:#}. Free some space: a crash would now lose the state of {}.",
                            agent.name
                        ));
                        self.unsaved.insert(id.clone());
                        failures.insert(id, format!("{error:#}"));
                    }
                }
                Effect::Show(id) => self.show(&id),
                // A run that is not on record as started would be run again after a crash.
                Effect::Launch(id) => match failures.remove(&id) {
                    Some(error) => self.fail(id, error),
                    None => self.launch(id),
                },
                Effect::Recover(id) => self.fail(id, supervisor_died()),
                Effect::Prompt(id, text) => self.command(&id, Command::Prompt(text)),
                Effect::Halt(id) => self.command(&id, Command::Halt),
                Effect::Answer { agent, question, answer } => self.command(&agent, Command::Answer(question, answer)),
                Effect::Owner { client, owns } => {
                    if let Some(env) = self.connections.get(&client).and_then(|pi| pi.env.clone()).filter(|_| owns) {
                        self.env = env;
                    }
                    self.send(client, &Frame::Owner(owns));
                }
                Effect::Reply { ticket, results, text } => {
                    let reply = if results.is_empty() { text.into() } else { self.wrap(&results, &text) };
                    let left_over = results[reply.results.len()..].iter();
                    let runs: Vec<_> =
                        left_over.map(|(id, index)| self.state.agent(id).runs[*index].id.clone()).collect();
                    self.send(ticket.client, &Frame::Reply { id: ticket.request, reply });
                    if !runs.is_empty() {
                        self.feed(crate::state::Input::Release { client: ticket.client, runs });
                    }
                }
            }
        }
    }

    pub(super) fn show(&mut self, id: &AgentId) {
        let frame = Frame::Agent(Box::new(self.state.view(id)));
        for connection in self.connections.values_mut() {
            if connection.attached || connection.watching.as_ref() == Some(id) {
                connection.send(&frame);
            }
        }
    }

    /// A child that no longer listens has settled; the state keeps its unread messages.
    fn command(&self, id: &str, command: Command) {
        self.children.get(id).map(|child| child.send(command));
    }

    fn launch(&mut self, id: AgentId) {
        let agent = self.state.agent(&id).clone();
        let own_env = self.terminal_envs.remove(&id).filter(|_| agent.run().by == Actor::Terminal);
        let launch = Launch::of(&agent, own_env.unwrap_or_else(|| self.env.clone()));
        let early = self.early.extract_if(.., |early| early.launch.id == id).next().map(|early| early.child);
        let workers = self.workers.clone();
        let start = move |launch: &Launch| early.map_or_else(|| Child::start(launch, &workers), Ok);
        let (commands, inbox) = mpsc::unbounded_channel();
        self.tasks.spawn(runner::run(agent, launch, start, inbox, self.progress.clone()));
        self.children.insert(id.clone(), commands);
        self.rewatch(&id);
    }

    fn fail(&mut self, id: AgentId, cause: String) {
        self.abandon_early(|early| early.launch.id == id);
        self.tasks.spawn(runner::fail(self.state.agent(&id).clone(), cause, self.progress.clone()));
    }

    fn wrap(&self, results: &[RunRef], footnote: &str) -> Reply {
        let finished = |(id, index): &RunRef| {
            let agent = self.state.agent(id);
            // Twice the cap: CRLF line ends shrink on the way.
            let answer =
                store::read_answer(agent, *index, 2 * CAP.bytes as u64).unwrap_or_else(|error| format!("[{error:#}]"));
            Finished { agent, index: *index, answer }
        };
        envelope::wrap(&results.iter().map(finished).collect::<Vec<_>>(), footnote)
    }
}
