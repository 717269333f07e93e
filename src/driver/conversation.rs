//! Reads a run's progress and outcome from a child's events.

use super::events::{Event, Field, Message, Text, describe_call};
use super::in_flight::InFlight;
use crate::home::expand;
use crate::protocol::Question;
use crate::state::Progress;
use crate::wording::text;
use std::collections::BTreeMap;
use std::path::PathBuf;

const OUTPUT_BYTES: usize = 600;

#[derive(Default)]
pub struct Conversation {
    cwd: PathBuf,
    pub in_flight: InFlight,
    pub ready: bool,
    /// Prompts that have no response yet, and prompts that are not in the conversation yet.
    unanswered: usize,
    untaken: usize,
    /// From an accepted prompt until `agent_settled`. `agent_end` is no end: a retry or compaction may follow.
    working: bool,
    /// By call id, with the file that the call changes.
    tools: BTreeMap<String, Option<PathBuf>>,
    /// In a retry delay or a compaction.
    paused: bool,
    activity: String,
    /// The latest text of this run.
    answer: String,
    /// The stop reason and error of the latest response.
    last_response: Option<(String, String)>,
    pub model_worked: bool,
    /// A response without tool calls has just ended, so the run's own end is probably a moment away.
    pub is_about_to_settle: bool,
    rejection: Option<String>,
    accepted_task: bool,
    /// Pi refuses messages while an extension compacts. That one and those after it stay unread, in order, for a next run.
    pub refused_message: bool,
    /// For the caller to take.
    pub progress: Vec<Progress>,
}

impl Conversation {
    pub fn new(cwd: PathBuf) -> Conversation {
        Conversation { cwd, ..Conversation::default() }
    }

    pub fn prompted(&mut self) {
        self.unanswered += 1;
        self.untaken += 1;
    }

    /// Stdin stays open while a prompt is unanswered: it may yet start another turn.
    pub fn is_over(&self) -> bool {
        self.rejection.is_some() || (self.ready && self.unanswered == 0 && !self.working)
    }

    pub fn observe(&mut self, event: &Event, line: &str) {
        self.in_flight.observe(event, line);
        self.is_about_to_settle &= matches!(event.kind.as_str(), "turn_end" | "agent_end");
        match event.kind.as_str() {
            "response" => self.response(event),
            "agent_start" => self.working = true,
            "agent_settled" => self.working = false,
            "turn_start" | "turn_end" => {
                self.tools.clear();
                self.paused = false;
                self.doing("thinking".into());
            }
            "message_update" => match event.assistant_message_event.key("type").text().as_str() {
                "text_start" => self.doing("writing".into()),
                "toolcall_start" => {
                    self.doing(text::one_line(&event.assistant_message_event.key("toolName").text(), 80))
                }
                _ => {}
            },
            "message_end" => self.message(&event.message.get().unwrap_or_default()),
            "tool_execution_start" => {
                let tool = event.tool_name.text();
                let path = matches!(tool.as_str(), "edit" | "write").then(|| event.args.key("path").text());
                self.tools.insert(
                    event.tool_call_id.text(),
                    path.map(|path| expand(path.trim_start_matches('@'), &self.cwd)),
                );
                self.doing(describe_call(&tool, event.args));
            }
            "tool_execution_end" => {
                let file = self.tools.remove(&event.tool_call_id.text()).flatten();
                if let Some(file) = file.filter(|_| event.is_error.get() != Some(true)) {
                    self.progress.push(Progress::Changed(dunce::canonicalize(&file).unwrap_or(file)));
                }
            }
            "auto_retry_start" | "compaction_start" => {
                self.paused = true;
                self.doing(if event.kind == "auto_retry_start" { "retrying" } else { "compacting" }.into());
            }
            "compaction_end" => {
                self.paused = false;
                self.progress.extend(event.result.key("usage").get().map(Progress::Spent));
            }
            "entry_appended" => self.progress.extend(event.entry.key("usage").get().map(Progress::Spent)),
            "extension_error" => {
                let error = text::one_line(&event.error.text(), 300);
                self.progress.push(Progress::Note(format!("One of its extensions failed: {error}")));
            }
            "extension_ui_request" => self.progress.extend(question(Field::parse(line)).map(Progress::Asks)),
            _ => {}
        }
        self.progress.push(Progress::Heard { waiting: self.paused || !self.tools.is_empty() });
    }

    /// An event that was too large to keep. Only a response among them is a loss.
    pub fn observe_head(&mut self, head: &str) {
        if head.starts_with(r#"{"type":"message_end","message":{"role":"assistant""#) {
            self.answer = std::mem::take(&mut self.in_flight).text();
            self.last_response =
                Some(("error".into(), "its response is over 16 MiB; all of it is in its session".into()));
        }
    }

    fn doing(&mut self, activity: String) {
        if activity != self.activity {
            self.activity.clone_from(&activity);
            self.progress.push(Progress::Activity(activity));
        }
    }

    fn response(&mut self, event: &Event) {
        let command = event.command.text();
        let refused = event.success.get() != Some(true) && matches!(command.as_str(), "prompt" | "open");
        if refused && self.accepted_task {
            self.refused_message = true;
            (self.unanswered, self.untaken) = (self.unanswered.saturating_sub(1), self.untaken.saturating_sub(1));
        } else if refused {
            self.rejection = Some(format!("Pi refused the task: {}", text::clip(&event.error.text(), 2000)));
        } else if command == "get_state" {
            self.ready = true;
            self.progress.push(Progress::Ready);
        } else if command == "prompt" {
            self.accepted_task = true;
            self.unanswered = self.unanswered.saturating_sub(1);
            match event.data.key("disposition").text().as_str() {
                "started" => self.working = true,
                "handled" => self.took(),
                _ => {}
            }
        }
    }

    fn took(&mut self) {
        if self.untaken > 0 {
            self.untaken -= 1;
            self.progress.push(Progress::Took);
        }
    }

    fn message(&mut self, message: &Message) {
        self.progress.extend(message.usage().filter(|usage| *usage != Default::default()).map(Progress::Spent));
        match message.role.as_str() {
            "user" => self.took(),
            "assistant" => {
                let (reason, text) = (message.stop_reason.text(), message.text());
                if !text.trim().is_empty() {
                    self.progress.push(Progress::Output(text::clip(text.trim(), OUTPUT_BYTES)));
                    self.answer = text;
                }
                self.is_about_to_settle = reason == "stop";
                self.model_worked |= reason != "error";
                self.last_response = Some((reason, message.error_message.text()));
            }
            _ => {}
        }
    }

    /// The answer so far, and why it is not a completed one.
    pub fn conclude(&mut self) -> (String, Option<String>) {
        let failure = match self.last_response.take() {
            _ if self.rejection.is_some() => self.rejection.take(),
            None => Some("The run ended without a response from the model.".into()),
            Some((reason, error)) => match reason.as_str() {
                "error" => Some(format!("The model failed: {}", text::clip(&error, 2000))),
                "aborted" => Some("The run was aborted from inside the child.".into()),
                "length" => {
                    self.progress.push(Progress::Note("The answer stops at the model's output limit.".into()));
                    None
                }
                _ => None,
            },
        };
        let streaming = self.in_flight.text();
        (if streaming.trim().is_empty() { std::mem::take(&mut self.answer) } else { streaming }, failure)
    }
}

fn question(request: Field) -> Option<Question> {
    let method = request.key("method").text();
    matches!(method.as_str(), "select" | "confirm" | "input" | "editor").then(|| Question {
        id: request.key("id").text(),
        method,
        title: request.key("title").text(),
        message: request.key("message").text(),
        options: request.key("options").or_default::<Vec<Text>>().into_iter().map(|option| option.0).collect(),
        placeholder: request.key("placeholder").text(),
        prefill: request.key("prefill").text(),
        timeout: request.key("timeout").get(),
    })
}
