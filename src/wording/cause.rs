//! Why a run did not complete, and what its reader can do about it.

use super::{Reader, check, commands};
use crate::model::{Agent, Cause, End};

/// What happened, with its evidence, and for a reader also the next step.
pub fn describe(agent: &Agent, end: &End, reader: Option<Reader>) -> Option<String> {
    let cause = end.cause.as_ref()?;
    let mut text = fact(cause, reader);
    if let Cause::SetupFailed { command, .. } = cause {
        text += &commands::where_from(&agent.spec, command);
    }
    if reader.is_some() && agent.run().end.as_ref() != Some(end) {
        text += " It has been resumed since.";
    } else if let Some(reader) = reader.filter(|_| resuming_helps(cause)) {
        text += &match reader {
            Reader::Model => " send_message resumes the agent.".into(),
            Reader::Pi => " To resume it, press m in /subagents.".into(),
            Reader::Shell => format!(" `offshoot send {} <message>` resumes it.", agent.short_id()),
        };
    }
    if let Some(hint) = &end.hint {
        text += &format!("\n{hint}");
    }
    if !end.stderr.is_empty() {
        text += &format!("\nEnd of its stderr:\n{}", end.stderr);
    }
    Some(text)
}

fn resuming_helps(cause: &Cause) -> bool {
    cause.is_limit()
        || matches!(
            cause,
            Cause::FirstDidNotFinish { .. }
                | Cause::ParentQuit
                | Cause::StartupLimit { .. }
                | Cause::SupervisorDied
                | Cause::ChildDied { .. }
        )
}

pub fn fact(cause: &Cause, reader: Option<Reader>) -> String {
    match cause {
        Cause::StoppedByModel if matches!(reader, Some(Reader::Pi | Reader::Shell)) => "The model stopped it.".into(),
        Cause::StoppedByModel => "Stopped with interrupt_agent.".into(),
        Cause::StoppedByUser => "The user stopped it.".into(),
        Cause::ParentQuit => "Pi was quit.".into(),
        Cause::SupervisorTerminated => "Offshoot's supervisor was told to end.".into(),
        Cause::TimeLimit { seconds } => {
            format!("The run passed its time limit of {seconds} s (limits.wallClockSeconds).")
        }
        Cause::InactivityLimit { seconds } => {
            format!("The model was silent for {seconds} s (limits.inactivitySeconds).")
        }
        Cause::CostLimit { dollars } => format!("The run passed its cost limit of ${dollars} (limits.costUsd)."),
        Cause::TurnLimit { turns } => format!("The run used up its limit of {turns} turns (limits.turns)."),
        Cause::StartupLimit { seconds } => format!("Pi did not start within {seconds} s (limits.startupSeconds)."),
        Cause::SupervisorDied => "Offshoot's supervisor ended unexpectedly.".into(),
        Cause::StorageFailed { error } | Cause::CannotStart { error } => error.clone(),
        Cause::WorktreeFailed { error } => format!("Its worktree could not be made: {error}"),
        Cause::FirstDidNotFinish { name } => {
            format!("It did not start, since {name}, whose changes it starts from, did not finish its task.")
        }
        Cause::SetupFailed { command, exit_code, output } => check::failure("set-up", command, *exit_code, output),
        Cause::TaskRefused { error } => format!("Pi refused the task: {error}"),
        Cause::ModelFailed { error } => format!("The model failed: {error}"),
        Cause::SchemaMismatch { errors } => format!("The answer does not fit the schema:\n{errors}"),
        Cause::NoResponse => "The run ended without a response from the model.".into(),
        Cause::AbortedInChild => "The run was aborted from inside the child.".into(),
        Cause::ChildDied { shared, how } => {
            let who = if *shared { "The shared worker" } else { "The child process" };
            match how {
                Some(how) => format!("{who} ended unexpectedly ({how})."),
                None => format!("{who} closed its output."),
            }
        }
        Cause::UnreadableOutput { error } => format!("The child's output is unreadable: {error}."),
        Cause::NotPi => "The child prints text that is not Pi's RPC protocol.".into(),
        Cause::Unknown { text } => text.clone(),
    }
}
