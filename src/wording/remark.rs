//! What the reply to a wait, a read or a stop says besides its results.

use super::text;
use crate::model::{Remark, Status};

pub fn describe(remarks: &[Remark]) -> String {
    remarks.iter().map(sentence).collect::<Vec<_>>().join(" ")
}

fn sentence(remark: &Remark) -> String {
    match remark {
        Remark::NothingToWaitFor => "Nothing to wait for.".into(),
        Remark::WaitEndedEarly => "The wait was ended early. Results will arrive by themselves.".into(),
        Remark::AlreadyDelivered { names } => {
            format!("Already delivered: {}. read_agent_response repeats a result.", text::choices(names))
        }
        Remark::StillRunning { names } => {
            format!("A question ended the wait. Still running: {}.", text::choices(names))
        }
        Remark::AwaitAnswers { names } => {
            format!("Waiting for your answer, by send_message: {}.", text::choices(names))
        }
        Remark::EarlierRun { name, status } => {
            format!("That was an earlier run. {name} is {} now; its result will arrive by itself.", status.word())
        }
        Remark::NoAnswerYet { name, status } => {
            format!("{name} is {} and has no answer yet. Its result will arrive by itself.", status.word())
        }
        Remark::NothingRunning => "No agent is running.".into(),
        Remark::NotRunning { name, outcome } => format!("{name} is not running; its last run {}.", past(*outcome)),
        Remark::Stopped { name, outcome } => format!("{name} {}.", past(*outcome)),
    }
}

fn past(outcome: Status) -> &'static str {
    if outcome == Status::Interrupted { "was interrupted" } else { outcome.word() }
}
