//! Whether a project's own commands count, for the verbs that have no Pi at hand.

use super::{output, probe::probe};
use crate::home::Home;
use crate::launch::commands;
use crate::model::Trust;
use std::path::Path;

pub fn of_flag(is_trusted: bool) -> Trust {
    if is_trusted { Trust::Given } else { Trust::Withheld }
}

/// Pi is asked only if the project may have commands, since that takes a second.
pub async fn for_commands(home: &Home, cwd: &Path) -> Trust {
    if let Ok(None) = commands::in_settings(cwd) {
        return Trust::Unasked;
    }
    probe(home, cwd, &[]).await.map(|caller| caller.trust).unwrap_or_else(|error| {
        output::complain(&format!("Pi could not say whether it trusts this project: {error:#}"));
        Trust::Withheld
    })
}
