//! One line of progress that is redrawn in place. It shows only where stderr is a terminal.

use crate::wording::text;
use std::io::{IsTerminal, Write};

const CLEAR: &str = "\r\x1b[K";

pub struct StatusLine {
    pub is_shown: bool,
    drawn: String,
}

impl StatusLine {
    pub fn new() -> StatusLine {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        StatusLine { is_shown: std::io::stderr().is_terminal() && !is_dumb, drawn: String::new() }
    }

    pub fn draw(&mut self, line: &str) {
        if self.is_shown && self.drawn != line {
            line.clone_into(&mut self.drawn);
            // With wrapping off, a narrow terminal cuts the line, and the next one still replaces it.
            write(&format!("{CLEAR}\x1b[?7l{}\x1b[?7h", text::one_line(line, 300)));
        }
    }

    /// Before anything else is printed.
    pub fn clear(&mut self) {
        if !std::mem::take(&mut self.drawn).is_empty() {
            write(CLEAR);
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.clear();
    }
}

fn write(text: &str) {
    // A terminal that has gone needs no progress.
    std::io::stderr().write_all(text.as_bytes()).ok();
}
