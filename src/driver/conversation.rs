//! Reads a run's progress and outcome from a child's events.

use super::events::{Event, Field, Message, Text, describe_call};
use super::in_flight::InFlight;
use super::prompts::Prompts;
use crate::home::expand;
use crate::model::{Activity, Cause, Note};
use crate::protocol::Dialog;
use crate::state::Progress;
use crate::wording::text;
use std::collections::BTreeMap;
use std::path::PathBuf;

const OUTPUT_BYTES: usize = 600;

#[derive(Default, PartialEq)]
enum Stage {
    /// Before the task, and from `agent_settled` on. `agent_end` is no end: a retry or compaction may follow.
    #[default]
    Idle,
    Working,
    /// In a retry delay or a compaction.
    Paused,
    /// A response without tool calls has just ended, so the run's own end is probably a moment away.
    AboutToSettle,
}

/// How a response of the model ended.
enum Response {
    Whole,
    Cut,
    Aborted,
    Failed { error: String },
}

#[derive(Default)]
pub struct Conversation {
    cwd: PathBuf,
    pub in_flight: InFlight,
    pub prompts: Prompts,
    /// Whether Pi has started.
    pub ready: bool,
    stage: Stage,
    /// By call id, with the file that the call changes.
    tools: BTreeMap<String, Option<PathBuf>>,
    activity: Option<Activity>,
    /// The latest text of this run.
    answer: String,
    last_response: Option<Response>,
    /// The responses that did not fail.
    pub turns: u32,
    /// For the caller to take.
    pub progress: Vec<Progress>,
}

impl Conversation {
    pub fn new(cwd: PathBuf) -> Conversation {
        Conversation { cwd, ..Conversation::default() }
    }

    /// Stdin stays open while a prompt is unanswered: it may yet start another turn.
    pub fn is_over(&self) -> bool {
        self.prompts.rejection().is_some() || (self.ready && self.prompts.all_answered() && self.stage == Stage::Idle)
    }

    pub fn is_about_to_settle(&self) -> bool {
        self.stage == Stage::AboutToSettle
    }

    /// An extension may compact a child that is idle, and no `agent_settled` follows that.
    fn continue_as(&mut self, stage: Stage) {
        if self.stage != Stage::Idle {
            self.stage = stage;
        }
    }

    pub fn observe(&mut self, event: &Event, line: &str) {
        self.in_flight.observe(event, line);
        if self.is_about_to_settle() && !matches!(event.kind.as_str(), "turn_end" | "agent_end") {
            self.stage = Stage::Working;
        }
        match event.kind.as_str() {
            "response" => self.response(event),
            "agent_start" => self.stage = Stage::Working,
            "agent_settled" => self.stage = Stage::Idle,
            "queue_update" => {
                self.prompts.queue_ends_in(event.steering.or_default::<Vec<Text>>().pop().unwrap_or_default().0)
            }
            "turn_start" | "turn_end" => {
                self.tools.clear();
                if self.stage == Stage::Paused {
                    self.stage = Stage::Working;
                }
                self.doing(Activity::Thinking);
            }
            "message_update" => match event.assistant_message_event.key("type").text().as_str() {
                "text_start" => self.doing(Activity::Writing),
                "toolcall_start" => self.doing(Activity::Calling(text::one_line(
                    &event.assistant_message_event.key("toolName").text(),
                    80,
                ))),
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
                self.doing(Activity::Calling(describe_call(&tool, event.args)));
            }
            "tool_execution_end" => {
                let file = self.tools.remove(&event.tool_call_id.text()).flatten();
                if let Some(file) = file.filter(|_| event.is_error.get() != Some(true)) {
                    self.progress.push(Progress::Changed(dunce::canonicalize(&file).unwrap_or(file)));
                }
            }
            "auto_retry_start" | "compaction_start" => {
                self.continue_as(Stage::Paused);
                self.doing(if event.kind == "auto_retry_start" { Activity::Retrying } else { Activity::Compacting });
            }
            "compaction_end" => {
                self.continue_as(Stage::Working);
                self.progress.extend(event.result.key("usage").get().map(Progress::Spent));
            }
            "entry_appended" => self.progress.extend(event.entry.key("usage").get().map(Progress::Spent)),
            "extension_error" => {
                let error = text::one_line(&event.error.text(), 300);
                self.progress.push(Progress::Note(Note::ExtensionFailed { error }));
            }
            "extension_ui_request" => self.progress.extend(dialog(Field::parse(line)).map(Progress::Dialog)),
            _ => {}
        }
        self.progress.push(Progress::Alive { awaits_model: self.stage != Stage::Paused && self.tools.is_empty() });
    }

    /// An event that was too large to keep. Only a response among them is a loss.
    pub fn observe_head(&mut self, head: &str) {
        if head.starts_with(r#"{"type":"message_end","message":{"role":"assistant""#) {
            self.answer = std::mem::take(&mut self.in_flight).text();
            self.last_response =
                Some(Response::Failed { error: "its response is over 16 MiB; all of it is in its session".into() });
        }
    }

    fn doing(&mut self, activity: Activity) {
        if self.activity.as_ref() != Some(&activity) {
            self.activity = Some(activity.clone());
            self.progress.push(Progress::Activity(activity));
        }
    }

    fn response(&mut self, event: &Event) {
        let (id, succeeded) = (event.id.text(), event.success.get() == Some(true));
        match event.command.text().as_str() {
            "prompt" | "open" if !succeeded => self.prompts.refused(&id, text::clip(&event.error.text(), 2000)),
            "get_state" => {
                self.ready = true;
                self.progress.push(Progress::Ready);
            }
            "prompt" => {
                let disposition = event.data.key("disposition").text();
                if disposition == "started" {
                    self.stage = Stage::Working;
                }
                self.progress.extend(self.prompts.accepted(&id, &disposition).map(Progress::Took));
            }
            _ => {}
        }
    }

    fn message(&mut self, message: &Message) {
        self.progress.extend(message.usage().filter(|usage| *usage != Default::default()).map(Progress::Spent));
        match message.role.as_str() {
            "user" => self.progress.extend(self.prompts.took(&message.text()).map(Progress::Took)),
            "assistant" => {
                let (reason, text) = (message.stop_reason.text(), message.text());
                if !text.trim().is_empty() {
                    self.progress.push(Progress::Output(text::clip(text.trim(), OUTPUT_BYTES)));
                    self.answer = text;
                }
                if reason == "stop" {
                    self.continue_as(Stage::AboutToSettle);
                }
                self.turns += u32::from(reason != "error");
                self.last_response = Some(match reason.as_str() {
                    "error" => Response::Failed { error: text::clip(&message.error_message.text(), 2000) },
                    "aborted" => Response::Aborted,
                    "length" => Response::Cut,
                    _ => Response::Whole,
                });
            }
            _ => {}
        }
    }

    /// The answer so far, and why it is not a completed one.
    pub fn conclude(&mut self) -> (String, Option<Cause>) {
        let cause = match (self.prompts.rejection(), self.last_response.take()) {
            (Some(error), _) => Some(Cause::TaskRefused { error: error.to_owned() }),
            (None, None) => Some(Cause::NoResponse),
            (None, Some(Response::Failed { error })) => Some(Cause::ModelFailed { error }),
            (None, Some(Response::Aborted)) => Some(Cause::AbortedInChild),
            (None, Some(Response::Cut)) => {
                self.progress.push(Progress::Note(Note::OutputLimit));
                None
            }
            (None, Some(Response::Whole)) => None,
        };
        let streaming = self.in_flight.text();
        (if streaming.trim().is_empty() { std::mem::take(&mut self.answer) } else { streaming }, cause)
    }
}

fn dialog(request: Field) -> Option<Dialog> {
    let method = request.key("method").text();
    matches!(method.as_str(), "select" | "confirm" | "input" | "editor").then(|| Dialog {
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
