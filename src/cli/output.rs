//! Printing. Colour is dropped in a pipe and under NO_COLOR.

use crate::model::{Agent, Millis, Status};
use crate::wording::text;
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use std::io::Write;

#[derive(clap::Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub const BOLD: Style = Style::new().bold();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();

/// Foreign text must have been made plain.
pub fn print(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(anstream::stdout(), "{line}")?)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(value)?)?)
}

/// The one line with which an internal verb answers.
pub fn answer<T: serde::Serialize>(outcome: Result<T, &anyhow::Error>) {
    let line = serde_json::to_string(&outcome.map_err(|error| format!("{error:#}"))).unwrap_or_default();
    // The Pi that asked may have gone; the work goes on without it.
    writeln!(std::io::stdout(), "{line}").ok();
}

/// Ends the command with this code. The cause has been printed.
#[derive(Debug)]
pub struct Exit(pub u8);

impl std::fmt::Display for Exit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "exit code {}", self.0)
    }
}

impl std::error::Error for Exit {}

/// Progress and notes, which stay out of a pipe.
pub fn tell(message: &str) {
    writeln!(std::io::stderr(), "{}", text::plain(message)).ok();
}

pub fn complain(message: &str) {
    tell(&format!("offshoot: {}", message.trim_end()));
}

/// Its status, unless there is more to say of a settled agent.
pub fn styled_state(agent: &Agent, width: usize) -> String {
    let run = agent.run();
    let (word, color) = if agent.taken_over_at.is_some() {
        ("taken over", AnsiColor::Cyan)
    } else if run.question().is_some() {
        ("asks", AnsiColor::Yellow)
    } else if run.status() == Status::Completed && agent.check().is_some_and(|check| !check.passed) {
        ("check failed", AnsiColor::Red)
    } else {
        return styled_status(run.status(), width);
    };
    let style = color.on_default();
    format!("{style}{word:width$}{style:#}")
}

pub fn styled_status(status: Status, width: usize) -> String {
    let style = match status {
        Status::Queued | Status::Interrupted => AnsiColor::Yellow.on_default(),
        Status::Running => AnsiColor::Cyan.on_default(),
        Status::Completed => GREEN,
        Status::Failed => RED,
    };
    format!("{style}{:width$}{style:#}", status.word())
}

pub fn duration(millis: Millis) -> String {
    match millis / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
