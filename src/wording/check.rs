//! What the user's commands, set-up and check, have said.

use super::{commands, steps, text};
use crate::model::{Check, Spec};

const COMMAND_BYTES: usize = 300;

pub fn describe(check: &Check) -> String {
    let Check { command, passed, exit_code, attempts, output, .. } = check;
    let mut text = match passed {
        true if !check.is_plain_pass() => format!(
            "The check `{}` {}. {}",
            text::one_line(command, COMMAND_BYTES),
            passed_word(check),
            commands::caveats(&check.caveats)
        ),
        true => format!("The check `{}` passed (exit code 0).", text::one_line(command, COMMAND_BYTES)),
        false => failure("check", command, *exit_code, ""),
    };
    if *attempts > 1 {
        text += &format!(" It was run {attempts} times.");
    }
    if !check.changed_tests.is_empty() {
        text += &format!(
            " It passed after existing tests or their settings were changed: {}.",
            steps::list(&check.changed_tests)
        );
    }
    text += match check.start_fails {
        Some(true) => " The agent changed nothing more. The check also fails on the files that it started from.",
        Some(false) => " The agent changed nothing more. The files that it started from pass.",
        None => "",
    };
    with_output(text, output)
}

/// For a check that has passed.
pub fn passed_word(check: &Check) -> &'static str {
    if check.is_plain_pass() { "passed" } else { "passed, with doubts" }
}

/// A failure also says where the command comes from.
pub fn with_origin(check: &Check, spec: &Spec) -> String {
    describe(check) + &if check.passed { String::new() } else { commands::where_from(spec, &check.command) }
}

pub fn teardown_failure(Check { command, exit_code, output, .. }: &Check, spec: &Spec) -> String {
    failure("teardown", command, *exit_code, output) + &commands::where_from(spec, command)
}

/// The message with which a failure goes back to the agent.
pub fn send_back(command: &str, exit_code: Option<i32>, output: &str) -> String {
    let advice = "Fix the cause, without weakening the check, then say what you changed. \
        If the failure has nothing to do with your task, say so instead.";
    with_output(format!("{} {advice}", failure("check", command, exit_code, "")), output)
}

pub fn send_back_misfit(errors: &str) -> String {
    format!("Your answer does not fit the JSON Schema:\n{errors}\nAnswer again, with the whole JSON and nothing else.")
}

pub fn failure(what: &str, command: &str, exit_code: Option<i32>, output: &str) -> String {
    let how = exit_code.map_or("it was killed, or never started".into(), |code| format!("exit code {code}"));
    with_output(format!("The {what} `{}` failed ({how}).", text::one_line(command, COMMAND_BYTES)), output)
}

fn with_output(text: String, output: &str) -> String {
    if output.is_empty() { text } else { format!("{text}\nEnd of its output:\n{output}") }
}
