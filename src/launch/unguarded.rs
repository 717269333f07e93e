//! Tells the user, once for each extension, that an agent can act without it. It may be their guard.

use crate::home::Home;
use crate::model::{Agent, ParentSetup};
use crate::os::files;
use crate::wording::text;

/// The notice, if there is an extension for which the user has had none. It then counts as given.
pub fn take_notice(home: &Home, Agent { name, spec, .. }: &Agent, parent: &ParentSetup) -> Option<String> {
    if spec.fork.is_some() || spec.is_read_only() {
        return None;
    }
    let record = home.root().join("noticed-extensions.txt");
    let noticed = std::fs::read_to_string(&record).unwrap_or_default();
    let is_news = |file: &&String| !spec.loads_extension(file) && !noticed.lines().any(|line| line == *file);
    let missed: Vec<_> = parent.extensions.iter().filter(is_news).cloned().collect();
    if missed.is_empty() {
        return None;
    }
    let is_recorded = files::write(&record, format!("{noticed}{}\n", missed.join("\n")).as_bytes()).is_ok();
    Some(format!(
        "The agent {name} can write or run commands, and does not load your extensions: {}. If one of them is a \
         guard, set defaults.inherit to [\"extensions\"] in {}.{}",
        text::choices(missed),
        home.existing("config.json").unwrap_or_else(|| home.root().join("config.json")).display(),
        if is_recorded { " This is said once." } else { "" }
    ))
}
