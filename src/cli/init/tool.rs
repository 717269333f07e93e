//! What a proposal is made from, and of.

use crate::home::projects::ProjectFolder;
use crate::home::read_text;
use crate::launch::commands::pattern_for;

/// One language's part of a proposal.
#[derive(Default)]
pub struct Tool {
    pub setup: Option<String>,
    pub check: Option<String>,
    pub copy: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Files<'a>(pub &'a ProjectFolder);

impl Files<'_> {
    pub fn has(self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    /// A file that cannot be read suggests nothing.
    pub fn text(self, name: &str) -> String {
        read_text(&self.0.path().join(name)).unwrap_or_default()
    }

    pub fn pattern(self, name: &str) -> String {
        pattern_for(&self.0.subfolder.join(name))
    }
}
