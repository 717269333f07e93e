//! Tries a proposal's type check and lint, each by itself. One that fails today would fail every agent.

use super::propose::Steps;
use crate::cli::output;
use crate::model::Check;
use crate::wording::excerpt;
use crate::wording::text::{self, Size};
use anyhow::{Result, ensure};

const REPORTED: Size = Size { bytes: 1000, lines: 6 };

/// Returns the steps without those that failed. `run` runs a line in a worktree that has been set up.
pub fn try_each(steps: Steps, mut run: impl FnMut(&str) -> Result<Check>) -> Result<Steps> {
    let mut optional = Vec::new();
    for line in steps.optional {
        let shown = text::plain(&line);
        output::tell(&format!("Trying `{shown}`…"));
        let outcome = run(&line)?;
        if outcome.passed {
            optional.push(line);
            continue;
        }
        let reason = excerpt::of(&outcome.output, REPORTED);
        let report = format!("`{shown}` fails today, so it is left out of the check.\n{}", text::plain(&reason));
        output::print(report.trim_end())?;
    }
    let steps = Steps { optional, tests: steps.tests };
    ensure!(!steps.line().is_empty(), "No tests were found here, and nothing else that passes.");
    Ok(steps)
}
