//! Which of a run's texts are its answer.

/// What made an agent go on after it had reported.
#[derive(Clone, Copy, Default)]
pub enum Prompted {
    #[default]
    ByMessage,
    ByCheck,
}

#[derive(Default)]
pub struct Answer {
    /// The responses that ended a piece of work. A later one, such as "Noted", does not replace them.
    reports: Vec<(Prompted, String)>,
    /// The latest text since then, said in passing.
    remark: String,
    /// Whether the remark is from the latest response.
    is_remark_fresh: bool,
    pub prompted: Prompted,
}

impl Answer {
    /// `is_final` is for a response that calls no tool and did not fail.
    pub fn add(&mut self, text: String, is_final: bool) {
        self.is_remark_fresh = !text.trim().is_empty();
        if self.is_remark_fresh && is_final {
            self.reports.push((std::mem::take(&mut self.prompted), text));
            self.remark.clear();
        } else if self.is_remark_fresh {
            self.remark = text;
        }
    }

    /// What was said along with the call leads up to the question.
    pub fn add_question(&mut self, question: &str) {
        let lead = if self.is_remark_fresh { self.remark.trim() } else { "" };
        self.add(format!("{lead}\n\n{question}").trim().to_owned(), true);
    }

    pub fn last_report(&self) -> &str {
        self.reports.last().map_or("", |(_, text)| text)
    }

    /// For an answer that a program reads, to which nothing may be joined.
    pub fn replace(&mut self, text: String) {
        *self = Answer::default();
        self.add(text, true);
    }

    pub fn has_report(&self) -> bool {
        !self.reports.is_empty()
    }

    /// `is_complete` is whether the agent has said all that it meant to.
    pub fn text(mut self, is_complete: bool) -> String {
        if !self.remark.is_empty() {
            if is_complete && self.has_report() {
                self.remark.insert_str(0, "[It gave no final answer, only this remark]\n");
            }
            self.reports.push((self.prompted, self.remark));
        }
        let mut parts = self.reports.into_iter();
        let first = parts.next().map(|(_, text)| text).unwrap_or_default();
        parts.fold(first, |earlier, (prompted, text)| {
            let label = match prompted {
                Prompted::ByMessage => "After a further message",
                Prompted::ByCheck => "After the check failed",
            };
            format!("{}\n\n[{label}]\n{text}", earlier.trim_end())
        })
    }
}
