//! What the user's commands, set-up and check, have said.

use super::{commands, excerpt, steps, text};
use crate::model::{Caveat, Check, Spec};
use std::path::PathBuf;

const COMMAND_BYTES: usize = 300;

pub fn describe(check: &Check) -> String {
    let Check { command, passed, exit_code, attempts, output, .. } = check;
    let shown = text::one_line(command, COMMAND_BYTES);
    let mut text = match passed {
        true if check.caveats.is_empty() => format!("The check `{shown}` passed (exit code 0)."),
        true => format!("The check `{shown}` passed, with doubts. {}", commands::caveats(&check.caveats)),
        false => failure("check", command, *exit_code, ""),
    };
    if !passed && check.caveats.contains(&Caveat::Flaky) {
        text += " It has also passed on these very files, so it is flaky.";
    }
    if let Some(files) = &check.passes_only_with {
        text += " It passes only in the agent's own worktree";
        text += &match files.is_empty() {
            true => ", where the set-up ran before the change.".into(),
            false => format!(", probably thanks to what git ignores there and so never lands: {}.", steps::list(files)),
        };
    }
    if *attempts > 1 {
        text += &format!(" It was run {attempts} times.");
    }
    if !check.changed_tests.is_empty() {
        text += &format!(" {}", altered_tests(&check.changed_tests));
    }
    text += match check.start_fails {
        Some(true) => " The agent changed nothing more. The check also fails on the files that it started from.",
        Some(false) => " The agent changed nothing more. The files that it started from pass.",
        None => "",
    };
    with_output(text, output)
}

pub fn altered_tests(files: &[PathBuf]) -> String {
    format!("It passed after existing tests or their settings were changed: {}.", steps::list(files))
}

/// What the check said, in the few words that a row has room for.
pub fn brief(check: &Check) -> String {
    let is_flaky = check.caveats.contains(&Caveat::Flaky);
    let words = match check.passed {
        false => "failed".into(),
        true if !check.changed_tests.is_empty() => {
            format!("passed after changing {}", steps::list(&check.changed_tests))
        }
        true if check.is_plain_pass() || is_flaky => "passed".into(),
        true => "passed, with doubts".into(),
    };
    if is_flaky { format!("{words}, flaky") } else { words }
}

/// A failure also says where the command comes from.
pub fn with_origin(check: &Check, spec: &Spec) -> String {
    describe(check) + &if check.passed { String::new() } else { commands::where_from(spec, &check.command) }
}

pub fn teardown_failure(Check { command, exit_code, output, .. }: &Check, spec: &Spec) -> String {
    failure("teardown", command, *exit_code, output) + &commands::where_from(spec, command)
}

/// The message with which a failure goes back to the agent. `ignored` is set for one in a worktree: what it has written
/// there that git ignores.
pub fn send_back(check: &Check, output: &str, ignored: Option<&[PathBuf]>) -> String {
    let mut text = failure("check", &check.command, check.exit_code, "");
    if let Some(ignored) = ignored {
        text += " It ran in a clean copy: your changes, then the set-up. Programs that you left running were ended.";
        if !ignored.is_empty() {
            text += &format!(" The copy lacks what you wrote that git ignores: {}.", steps::list(ignored));
        }
    }
    text += " Fix the cause, without weakening the check, then say what you changed. If you cannot, or the failure has \
        nothing to do with your task, you may stop and say why.";
    with_output(text, output)
}

/// It follows the output of a command that was ended.
pub fn overdue(limit: std::time::Duration) -> String {
    let seconds = limit.as_secs_f64();
    format!(
        "\nError: it was ended after {seconds} s. It must not watch or wait; `limits.checkSeconds` gives it longer.\n"
    )
}

pub fn send_back_misfit(errors: &str) -> String {
    format!("Your answer does not fit the JSON Schema:\n{errors}\nAnswer again, with the whole JSON and nothing else.")
}

pub fn failure(what: &str, command: &str, exit_code: Option<i32>, output: &str) -> String {
    let how = exit_code.map_or("it was killed, or never started".into(), |code| format!("exit code {code}"));
    with_output(format!("The {what} `{}` failed ({how}).", text::one_line(command, COMMAND_BYTES)), output)
}

fn with_output(text: String, output: &str) -> String {
    if output.is_empty() {
        return text;
    }
    let cause = excerpt::cause_above_the_end(output).map(|cause| format!("\nLikely cause: {cause}"));
    format!("{text}{}\nFrom its output:\n{output}", cause.unwrap_or_default())
}
