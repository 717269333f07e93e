//! What every look for an agent's processes goes by.

use std::path::PathBuf;
use std::sync::OnceLock;

pub const MARKER: &str = "OFFSHOOT_AGENT";

/// The marker of the jobs in an agent's runs. It starts otherwise than the agent's, since the second mark is made
/// from the start.
pub fn run_job_marker(agent: &str) -> String {
    format!("{}@{agent}", &crate::model::derived_id(&["job", agent])[..15])
}

/// Set once for the whole program, so that no sweep can overlook what the user wants spared.
pub struct Settings {
    /// Asked anew at each look, so that the user can still name a service that is already up.
    pub keep_running: Box<dyn Fn() -> Vec<String> + Send + Sync>,
    #[cfg_attr(windows, expect(dead_code))]
    pub marks_folder: PathBuf,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

pub fn configure(settings: Settings) {
    SETTINGS.get_or_init(|| settings);
}

pub fn settings() -> Option<&'static Settings> {
    SETTINGS.get()
}
