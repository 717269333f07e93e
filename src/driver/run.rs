//! Drives one child through one run.

use super::answer::{Answer, Prompted};
use super::conversation::Conversation;
use super::events::Event;
use super::{Child, Host, Launch};
use crate::ipc::framing::Line;
use crate::model::{Activity, AgentId, Cause, Message, new_id};
use crate::os::process::DRAIN;
use crate::protocol::{ChildCommand, DialogAnswer};
use crate::state::Progress;
use crate::wording::text;
use serde_json::value::RawValue;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::time::{Instant, sleep_until, timeout};

/// How long an aborted Pi gets to hand over its partial answer and usage.
const ABORT_GRACE: Duration = Duration::from_secs(3);
/// Launchers and extensions may print a few lines that are not events. This many is something other than Pi.
const MAX_STRAY_LINES: usize = 1000;
/// A viewer that falls further behind starts over; the child never waits for it.
const VIEWER_BACKLOG: usize = 256;

pub enum Command {
    Prompt(Message),
    Answer(String, DialogAnswer),
    Halt,
    Watch(oneshot::Sender<Subscription>),
}

/// Taken in one step, so that nothing lies between the two. A `None` event means: start over.
pub struct Subscription {
    pub replay: Vec<Box<RawValue>>,
    pub events: broadcast::Receiver<Option<Arc<RawValue>>>,
}

/// Where one agent's progress goes.
#[derive(Clone)]
pub struct Reporter {
    pub agent: AgentId,
    pub supervisor: mpsc::Sender<(AgentId, Progress)>,
}

impl Reporter {
    pub async fn report(&self, progress: Progress) {
        // The supervisor outlives its runs.
        self.supervisor.send((self.agent.clone(), progress)).await.ok();
    }
}

pub struct Ending {
    pub answer: String,
    pub cause: Option<Cause>,
    pub question: Option<String>,
    pub hint: Option<String>,
    pub stderr: String,
    /// Messages that it was sent, and was not seen to take.
    pub untaken: Vec<Message>,
    /// Whether Pi got far enough to clean up by itself.
    pub was_ready: bool,
    pub has_run_commands: bool,
}

/// Why a child's events ended before it had settled.
pub enum Break {
    Gone,
    Unreadable(std::io::Error),
    NotPi,
}

pub struct Run {
    child: Child,
    conversation: Conversation,
    reporter: Reporter,
    model_hint: Option<String>,
    viewers: broadcast::Sender<Option<Arc<RawValue>>>,
    stray_lines: usize,
    last_stray: String,
    /// After a halt, how long Pi has left to hand over.
    halted_until: Option<Instant>,
    rejection: Option<Cause>,
}

impl Run {
    pub fn new(launch: &Launch, child: Child, reporter: Reporter) -> Run {
        child.send(ChildCommand::GetState);
        Run {
            child,
            conversation: Conversation::new(launch.cwd.clone(), launch.spec.ask, launch.turn_limit),
            reporter,
            model_hint: launch.spec.model_hint.clone(),
            viewers: broadcast::channel(VIEWER_BACKLOG).0,
            stray_lines: 0,
            last_stray: String::new(),
            halted_until: None,
            rejection: None,
        }
    }

    /// Returns when the child has nothing more to do.
    pub async fn until_idle(&mut self, commands: &mut mpsc::UnboundedReceiver<Command>) -> Result<(), Break> {
        let mut exit = std::pin::pin!(self.child.process().exit());
        let mut drained_by = None;
        while !self.conversation.is_over() {
            let deadline = drained_by.or(self.halted_until);
            tokio::select! {
                biased;
                Some(command) = commands.recv() => self.obey(command),
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => return Err(Break::Gone),
                // The exit can be seen before the last output.
                _ = &mut exit, if drained_by.is_none() => drained_by = Some(Instant::now() + DRAIN),
                line = self.child.output.next() => self.read(line.map_err(Break::Unreadable)?.ok_or(Break::Gone)?),
            }
            if self.stray_lines > MAX_STRAY_LINES {
                return Err(Break::NotPi);
            }
            // The last reports go with the outcome: alone, they would keep the supervisor and the parent busy just then.
            if !self.conversation.is_about_to_settle() && !self.conversation.is_over() {
                self.flush().await;
            }
        }
        Ok(())
    }

    /// Ends what the idle child's commands have left running, and returns the names of that.
    pub fn end_commands(&self) -> impl Future<Output = Vec<String>> + use<> {
        let survey = self.child.survey();
        let end = self.child.end_commands();
        async move {
            let left = survey.await.ended;
            if !left.is_empty() {
                // What survives this is found again, and reported, at the run's end.
                end.await;
            }
            left
        }
    }

    /// For an idle child: whether it regards its work as done.
    pub fn has_finished(&self) -> bool {
        !self.is_halted() && self.conversation.cause().is_none() && self.conversation.question.is_none()
    }

    /// Reports that the idle child waits for something else, so that its silence is not held against the model.
    pub async fn stand_by(&mut self, activity: Activity) {
        self.conversation.doing(activity);
        self.conversation.progress.push(Progress::Alive { awaits_model: false });
        self.flush().await;
    }

    /// Gives the agent a failed check to fix.
    pub fn send_back(&mut self, text: String) {
        self.conversation.answer.prompted = Prompted::ByCheck;
        self.obey(Command::Prompt(Message { id: new_id(), text, ..Message::default() }));
    }

    pub fn answer(&mut self) -> &mut Answer {
        &mut self.conversation.answer
    }

    /// Fails a run that the child regards as done.
    pub fn reject(&mut self, cause: Cause) {
        self.rejection = Some(cause);
    }

    /// Decides the outcome. The child is then still to be ended.
    pub async fn finish(mut self, idle: Result<(), Break>) -> (Ending, Child) {
        self.conversation.progress.push(Progress::Settled);
        let own_cause = self.conversation.cause();
        let answer = self.conversation.conclude(idle.is_ok() && self.has_finished());
        self.flush().await;
        let cause = match idle {
            // The state knows who stopped it, and why.
            _ if self.halted_until.is_some() => own_cause,
            Ok(()) => own_cause.or(self.rejection),
            Err(Break::NotPi) => Some(Cause::NotPi),
            Err(Break::Unreadable(error)) => Some(Cause::UnreadableOutput { error: error.to_string() }),
            Err(Break::Gone) => Some(Cause::ChildDied {
                shared: matches!(self.child.host, Host::Shared(..)),
                how: timeout(DRAIN, self.child.process().exit()).await.ok(),
            }),
        };
        let mut stderr = self.child.process().stderr().await;
        if !self.last_stray.is_empty() {
            stderr += &format!("\n(on stdout) {}", self.last_stray);
        }
        let ending = Ending {
            answer,
            question: self.conversation.question.filter(|_| cause.is_none()),
            cause,
            hint: self.model_hint.filter(|_| self.conversation.turns == 0),
            stderr: stderr.trim().to_owned(),
            untaken: self.conversation.prompts.untaken(),
            was_ready: self.conversation.ready,
            has_run_commands: self.conversation.has_run_commands,
        };
        (ending, self.child)
    }

    pub fn is_halted(&self) -> bool {
        self.halted_until.is_some()
    }

    async fn flush(&mut self) {
        for progress in self.conversation.progress.drain(..) {
            self.reporter.report(progress).await;
        }
    }

    pub fn obey(&mut self, command: Command) {
        match command {
            Command::Prompt(message) if self.conversation.prompts.admit(&message) => {
                let Message { id, text, .. } = message;
                // Pi runs text that starts with a slash as a command; a space in front keeps it text.
                let message = if text.starts_with('/') { format!(" {text}") } else { text };
                // A bare `steer` would start nothing in a child that has just settled.
                self.child.send(ChildCommand::Prompt { id, message, streaming_behavior: "steer" });
            }
            Command::Prompt(_) => {}
            Command::Answer(id, answer) => self.child.send(ChildCommand::ExtensionUiResponse { id, answer }),
            Command::Halt => {
                self.child.send(ChildCommand::ClearQueue);
                self.child.send(ChildCommand::Abort);
                let grace = if self.conversation.ready { ABORT_GRACE } else { Duration::ZERO };
                self.halted_until = Some(Instant::now() + grace);
            }
            Command::Watch(viewer) => {
                viewer
                    .send(Subscription {
                        replay: self.conversation.in_flight.replay(),
                        events: self.viewers.subscribe(),
                    })
                    .ok();
            }
        }
    }

    fn read(&mut self, line: Line) {
        let bytes = match line {
            Line::Whole(bytes) => bytes,
            Line::Head(head) => {
                self.conversation.observe_head(&String::from_utf8_lossy(&head));
                self.viewers.send(None).ok();
                return;
            }
        };
        let line = String::from_utf8_lossy(&bytes);
        match serde_json::from_str::<Event>(&line) {
            Ok(event) if !event.kind.is_empty() => {
                self.conversation.observe(&event, &line);
                if event.kind == "auto_retry_start" {
                    let delay_ms = event.delay_ms.get::<u64>();
                    tracing::info!(agent = %self.reporter.agent, delay_ms, "Pi retries the model");
                }
                // An abort that overtook the prompt found nothing to end.
                if self.is_halted() && event.kind == "agent_start" {
                    self.child.send(ChildCommand::Abort);
                }
                // The child stops there by itself, before the request. This is for one that did not.
                if event.kind == "turn_start"
                    && (self.conversation.is_out_of_turns || self.conversation.question.is_some())
                {
                    self.child.send(ChildCommand::Abort);
                }
                let is_shown = event.kind.starts_with("message_") || event.kind.starts_with("tool_execution_");
                if self.viewers.receiver_count() > 0 && (is_shown || event.kind == "compaction_end") {
                    self.viewers
                        .send(RawValue::from_string(line.into_owned()).ok().filter(|_| is_shown).map(Arc::from))
                        .ok();
                }
            }
            _ => {
                self.stray_lines += 1;
                self.last_stray = text::one_line(&line, 300);
            }
        }
    }
}
