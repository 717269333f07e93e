//! Tries a proposal's type check and lint, each by itself. One that fails today would fail every agent.

use super::propose::Steps;
use crate::cli::output;
use crate::model::Check;
use crate::wording::excerpt;
use crate::wording::text::{self, Size};
use anyhow::{Result, ensure};

const REPORTED: Size = Size { bytes: 1000, lines: 6 };

/// Returns the steps without those that failed. `run` runs a line in a worktree that has been set up.
pub fn try_each(mut steps: Steps, mut run: impl FnMut(&str) -> Result<Check>) -> Result<Steps> {
    for chain in std::mem::take(&mut steps.optional) {
        let has_run = |line: &&str| steps.optional.iter().flatten().any(|earlier| earlier == line);
        let line = chain.iter().map(String::as_str).filter(|line| !has_run(line)).collect::<Vec<_>>().join(" && ");
        output::tell(&format!("Trying `{}`…", text::plain(&line)));
        let outcome = run(&line)?;
        if outcome.passed {
            steps.optional.push(chain);
        } else {
            report_left_out(&outcome)?;
        }
    }
    ensure!(!steps.line().is_empty(), "No tests were found here, and nothing else that passes.");
    Ok(steps)
}

pub fn report_left_out(failure: &Check) -> Result<()> {
    let reason = excerpt::of(&failure.output, REPORTED);
    let report = format!("`{}` fails today, so it is left out of the check.\n{reason}", failure.command);
    output::print(text::plain(report.trim_end()))
}
