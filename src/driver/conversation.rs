//! Reads a run's progress and outcome from a child's events.

use super::answer::Answer;
use super::events::{Event, Field, Message, Text, describe_call};
use super::in_flight::InFlight;
use super::prompts::Prompts;
use crate::home::expand;
use crate::model::{ASK_TOOL, Activity, Cause, Note};
use crate::protocol::Dialog;
use crate::state::Progress;
use crate::wording::text;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const OUTPUT_BYTES: usize = 600;
const FILE_TOOLS: [&str; 7] = ["read", "grep", "find", "ls", "edit", "write", ASK_TOOL];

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

/// What follows from a call, if it succeeds.
enum Call {
    /// The path as the model wrote it.
    Changes(String),
    Asks(String),
    Other,
}

#[derive(Default)]
pub struct Conversation {
    cwd: PathBuf,
    can_ask: bool,
    /// 0 is none.
    turn_limit: u32,
    pub in_flight: InFlight,
    pub prompts: Prompts,
    /// Whether Pi has started.
    pub ready: bool,
    stage: Stage,
    /// By call id.
    tools: BTreeMap<String, Call>,
    activity: Option<Activity>,
    pub answer: Answer,
    pub question: Option<String>,
    last_response: Option<Response>,
    /// The responses that did not fail.
    pub turns: u32,
    /// A turn has begun that the limit does not allow.
    pub is_out_of_turns: bool,
    /// Whether it has called a tool that can start a process.
    pub has_run_commands: bool,
    /// For the caller to take.
    pub progress: Vec<Progress>,
}

impl Conversation {
    pub fn new(cwd: PathBuf, can_ask: bool, turn_limit: u32) -> Conversation {
        Conversation { cwd, can_ask, turn_limit, ..Conversation::default() }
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
                self.is_out_of_turns |= event.kind == "turn_start" && (1..=self.turns).contains(&self.turn_limit);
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
                self.has_run_commands |= !FILE_TOOLS.contains(&tool.as_str());
                let call = match tool.as_str() {
                    "edit" | "write" => Call::Changes(event.args.key("path").text()),
                    ASK_TOOL if self.can_ask => Call::Asks(event.args.key("question").text()),
                    _ => Call::Other,
                };
                self.tools.insert(event.tool_call_id.text(), call);
                self.doing(Activity::Calling(describe_call(&tool, event.args)));
            }
            "tool_execution_end" => {
                match self.tools.remove(&event.tool_call_id.text()).filter(|_| event.is_error.get() != Some(true)) {
                    Some(Call::Changes(path)) => self.progress.push(Progress::Changed(changed_file(&path, &self.cwd))),
                    Some(Call::Asks(question)) => {
                        let earlier = self.question.take().unwrap_or_default();
                        self.question = Some(format!("{earlier}\n\n{question}").trim().to_owned());
                    }
                    Some(Call::Other) | None => {}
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
            self.answer.add(std::mem::take(&mut self.in_flight).text(), false);
            self.last_response =
                Some(Response::Failed { error: "its response is over 16 MiB; all of it is in its session".into() });
        }
    }

    pub fn doing(&mut self, activity: Activity) {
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
                }
                if self.question.is_none() {
                    let is_final = matches!(reason.as_str(), "stop" | "length") && message.calls().is_empty();
                    self.answer.add(text, is_final);
                }
                if reason == "stop" {
                    self.continue_as(Stage::AboutToSettle);
                }
                self.turns += u32::from(reason != "error" && reason != "aborted");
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

    /// Why the run is not a completed one, should it end now.
    pub fn cause(&self) -> Option<Cause> {
        match (self.prompts.rejection(), &self.last_response) {
            (Some(error), _) => Some(Cause::TaskRefused { error: error.to_owned() }),
            // The child aborts the turn that would follow a question, or pass the limit.
            _ if self.question.is_some() => None,
            _ if self.is_out_of_turns => Some(Cause::TurnLimit { turns: self.turn_limit }),
            (None, None) => Some(Cause::NoResponse),
            (None, Some(Response::Failed { error })) => Some(Cause::ModelFailed { error: error.clone() }),
            (None, Some(Response::Aborted)) => Some(Cause::AbortedInChild),
            (None, Some(Response::Whole | Response::Cut)) => None,
        }
    }

    /// The answer so far. `is_complete` is whether the run has ended by itself, and well.
    pub fn conclude(&mut self, is_complete: bool) -> String {
        let mut answer = std::mem::take(&mut self.answer);
        if let Some(question) = &self.question {
            answer.add_question(question);
        } else if matches!(self.last_response, Some(Response::Cut)) {
            self.progress.push(Progress::Note(Note::OutputLimit));
        }
        if is_complete && !answer.has_report() {
            self.progress.push(Progress::Note(Note::NoFinalAnswer));
        }
        answer.add(self.in_flight.text(), false);
        answer.text(is_complete && !matches!(self.last_response, Some(Response::Cut)))
    }
}

/// Pi dropped a leading `@` until 1.11. The call has succeeded, so the file that exists shows what this Pi did.
fn changed_file(path: &str, cwd: &Path) -> PathBuf {
    let as_written = expand(path, cwd);
    let without_sign = expand(path.strip_prefix('@').unwrap_or(path), cwd);
    dunce::canonicalize(&as_written).or_else(|_| dunce::canonicalize(without_sign)).unwrap_or(as_written)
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
