//! One line of progress that is redrawn in place. It shows only where stderr is a terminal.

use crate::wording::text;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_PAUSED: AtomicBool = AtomicBool::new(false);

/// While it lives, no line is drawn.
pub struct Pause;

impl Drop for Pause {
    fn drop(&mut self) {
        IS_PAUSED.store(false, Relaxed);
    }
}

pub struct StatusLine {
    pub is_shown: bool,
    /// Wipes the line when it is dropped.
    bar: Option<ProgressBar>,
}

impl StatusLine {
    pub fn new() -> StatusLine {
        StatusLine { is_shown: !ProgressDrawTarget::stderr().is_hidden(), bar: None }
    }

    /// Wipes the line, for another program that is to use the terminal.
    pub fn pause() -> Pause {
        IS_PAUSED.store(true, Relaxed);
        if StatusLine::new().is_shown {
            write!(std::io::stderr(), "\r\x1b[2K").ok();
        }
        Pause
    }

    pub fn draw(&mut self, words: &str) {
        self.show("{wide_msg}", 0, 0, words);
    }

    pub fn draw_bar(&mut self, done: usize, total: usize, words: &str) {
        self.show("{bar:16} {wide_msg}", done, total.max(1), words);
    }

    fn show(&mut self, template: &str, done: usize, total: usize, words: &str) {
        if self.is_shown && !IS_PAUSED.load(Relaxed) {
            let style = || ProgressStyle::with_template(template).expect("the templates above are valid");
            let bar = self.bar.get_or_insert_with(|| ProgressBar::new(total as u64).with_style(style()));
            bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
            bar.set_message(text::one_line(words, 300));
        }
    }

    /// Before anything else is printed.
    pub fn clear(&mut self) {
        self.bar = None;
    }
}
