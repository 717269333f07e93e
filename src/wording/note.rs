//! What a result tells besides its answer.

use super::{Reader, text, workspace};
use crate::model::{Agent, LeftRunning, Note, SweepFailure};

pub fn describe(note: &Note, agent: &Agent, reader: Reader) -> String {
    match note {
        Note::UserStarted { task } => format!("The user started it: {task}"),
        Note::UserSteered { message } => format!("The user steered it: {message}"),
        Note::UserResumed { message } => format!("The user resumed it: {message}"),
        Note::UserTookOver { said } => format!("The user took it over, and said: {said}"),
        Note::SideQuestion { question } => format!("The user asked on the side, and kept the answer: {question}"),
        Note::FollowedUp => "A message came as this run ended, and has started another.".into(),
        Note::MessageKept => "It had not read its last message, which is kept for its next run.".into(),
        Note::DialogDeclined { title } => format!("A dialog was declined because no user could answer: {title}"),
        Note::ExtensionFailed { error } => format!("One of its extensions failed: {error}"),
        Note::OutputLimit => "The answer stops at the model's output limit.".into(),
        Note::NoFinalAnswer => "It gave no final answer: its last response had no text of its own.".into(),
        Note::Overlap { agent: other, files } => {
            let files = text::file_list(files, &agent.spec.cwd);
            format!("Warning: agent {other} changed {files} at the same time; one may have undone the other.")
        }
        Note::AnswerUnsaved { error } => format!("{error}. At most the first 40 KiB of the answer follow."),
        Note::StderrUnsaved { error } => format!("{error}."),
        Note::LeftRunning(programs) => left_running(programs),
        Note::SweepFailure(processes) => sweep_failure(processes),
        Note::Denied(denials) => super::confinement::denied(denials, reader),
        Note::Workspace(note) => workspace::note(note, agent, reader),
        Note::Text(text) => text.clone(),
    }
}

/// Whether a card shows the note even while it is folded.
pub fn is_warning(note: &Note) -> bool {
    match note {
        Note::NoFinalAnswer | Note::Overlap { .. } | Note::LeftRunning(_) | Note::SweepFailure(_) => true,
        Note::Denied(_) => true,
        Note::Workspace(note) => workspace::is_warning(note),
        Note::Text(text) => text.starts_with("Warning"),
        _ => false,
    }
}

fn left_running(LeftRunning { ended, spared }: &LeftRunning) -> String {
    let sentences = [
        ("What it left running was ended with the run, and is not up", ended),
        ("These services that it started were left running", spared),
    ];
    let sentences = sentences.iter().filter(|(_, names)| !names.is_empty());
    let sentences = sentences.map(|(words, names)| format!("{words}: {}.", text::one_line(&names.join(", "), 1000)));
    sentences.collect::<Vec<_>>().join(" ")
}

pub fn sweep_failure(sweep_failure: &SweepFailure) -> String {
    match sweep_failure {
        SweepFailure::Unknown { error } => format!("Its processes could not be looked up: {error}"),
        SweepFailure::Survived { pids } => {
            let pids = text::choices(pids.iter().map(u32::to_string));
            format!("These processes that it started could not be ended: {pids}.")
        }
    }
}
