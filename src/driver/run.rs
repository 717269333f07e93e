//! Drives one child through one run.

use super::conversation::Conversation;
use super::events::Event;
use super::{Child, Host, Launch};
use crate::ipc::framing::Line;
use crate::os::process::DRAIN;
use crate::protocol::{Answer, RESUME_ADVICE};
use crate::state::Progress;
use crate::wording::text;
use serde_json::json;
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
    Prompt(String),
    Answer(String, Answer),
    Halt,
    Watch(oneshot::Sender<Subscription>),
}

/// Taken in one step, so that nothing lies between the two. A `None` event means: start over.
pub struct Subscription {
    pub replay: Vec<Box<RawValue>>,
    pub events: broadcast::Receiver<Option<Arc<RawValue>>>,
}

pub struct Ending {
    pub answer: String,
    pub failure: Option<String>,
    pub stderr: String,
    /// Whether Pi got far enough to clean up by itself.
    pub was_ready: bool,
    pub was_halted: bool,
}

struct Run {
    child: Child,
    conversation: Conversation,
    viewers: broadcast::Sender<Option<Arc<RawValue>>>,
    stray_lines: usize,
    last_stray: String,
    halted: bool,
    deadline: Option<Instant>,
}

/// Returns when the outcome is known. The child is then still to be ended.
pub async fn drive(
    launch: &Launch,
    child: Child,
    first: Vec<Command>,
    commands: &mut mpsc::UnboundedReceiver<Command>,
    report: &mpsc::Sender<(String, Progress)>,
) -> (Ending, Child) {
    child.send(json!({ "type": "get_state" }));
    let mut run = Run {
        child,
        conversation: Conversation::new(launch.cwd.clone()),
        viewers: broadcast::channel(VIEWER_BACKLOG).0,
        stray_lines: 0,
        last_stray: String::new(),
        halted: false,
        deadline: None,
    };
    first.into_iter().for_each(|command| run.obey(command));
    let mut ending = run.finish(&launch.id, commands, report).await;
    if let (Some(failure), Some(hint)) = (&mut ending.failure, &launch.spec.model_hint)
        && !run.conversation.model_worked
    {
        *failure += &format!("\n{hint}");
    }
    (ending, run.child)
}

impl Run {
    async fn finish(
        &mut self,
        id: &str,
        commands: &mut mpsc::UnboundedReceiver<Command>,
        report: &mpsc::Sender<(String, Progress)>,
    ) -> Ending {
        let mut exit = std::pin::pin!(self.child.process().exit());
        let mut exited = false;
        let broken = loop {
            tokio::select! {
                biased;
                Some(command) = commands.recv() => self.obey(command),
                () = sleep_until(self.deadline.unwrap_or_else(Instant::now)), if self.deadline.is_some() => break Some(None),
                // The exit can be seen before the last output.
                _ = &mut exit, if !exited => (exited, self.deadline) = (true, Some(Instant::now() + DRAIN)),
                line = self.child.output.next() => match line {
                    Ok(Some(line)) => self.read(line),
                    Ok(None) => break Some(None),
                    Err(error) => break Some(Some(format!("The child's output is unreadable: {error}."))),
                },
            }
            // The last reports go with the outcome: alone, they would keep the supervisor and the parent busy just then.
            if !self.conversation.is_about_to_settle {
                self.flush(id, report).await;
            }
            if self.stray_lines > MAX_STRAY_LINES {
                break Some(Some("The child prints text that is not Pi's RPC protocol.".into()));
            } else if self.conversation.is_over() {
                break None;
            }
        };
        self.conversation.progress.push(Progress::Settled);
        let (answer, mut failure) = self.conversation.conclude();
        self.flush(id, report).await;
        if let Some(cause) = broken.filter(|_| !self.halted) {
            failure = Some(match cause {
                Some(cause) => cause,
                None => self.cause_of_death().await,
            });
        }
        let mut stderr = self.child.process().stderr().await;
        if !self.last_stray.is_empty() {
            stderr += &format!("\n(on stdout) {}", self.last_stray);
        }
        Ending {
            answer,
            failure,
            stderr: stderr.trim().to_owned(),
            was_ready: self.conversation.ready,
            was_halted: self.halted,
        }
    }

    async fn flush(&mut self, id: &str, report: &mpsc::Sender<(String, Progress)>) {
        for progress in self.conversation.progress.drain(..) {
            // It fails only while the supervisor exits.
            report.send((id.to_owned(), progress)).await.ok();
        }
    }

    async fn cause_of_death(&mut self) -> String {
        let who = if matches!(self.child.host, Host::Shared(..)) { "The shared worker" } else { "The child process" };
        match timeout(DRAIN, self.child.process().exit()).await {
            Ok(how) => format!("{who} ended unexpectedly ({how}). {RESUME_ADVICE}"),
            Err(_) => format!("{who} closed its output. {RESUME_ADVICE}"),
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Prompt(_) if self.conversation.refused_message => {}
            Command::Prompt(text) => {
                // Pi runs text that starts with a slash as a command; a space in front keeps it text.
                let message = if text.starts_with('/') { format!(" {text}") } else { text };
                // A bare `steer` would start nothing in a child that has just settled.
                self.child.send(json!({ "type": "prompt", "message": message, "streamingBehavior": "steer" }));
                self.conversation.prompted();
            }
            Command::Answer(id, answer) => {
                let mut response = json!(answer);
                (response["type"], response["id"]) = (json!("extension_ui_response"), json!(id));
                self.child.send(response);
            }
            Command::Halt => {
                self.child.send(json!({ "type": "clear_queue" }));
                self.child.send(json!({ "type": "abort" }));
                let grace = if self.conversation.ready { ABORT_GRACE } else { Duration::ZERO };
                (self.halted, self.deadline) = (true, Some(Instant::now() + grace));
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
                // An abort that overtook the prompt found nothing to end.
                if self.halted && event.kind == "agent_start" {
                    self.child.send(json!({ "type": "abort" }));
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
