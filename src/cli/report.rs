//! What `doctor --report` prints around its checks. It is meant to be pasted in public.

use super::output::{self, BOLD};
use crate::home::{Home, read_text};
use crate::os::log;
use crate::wording::text;
use anyhow::{Context, Result};
use serde_json::Value;

const LOG_LINES: usize = 100;
/// The keys whose text is a fixed word or a place. Any other may hold a key, as a launcher's or a check's can.
const HARMLESS: [&str; 11] = [
    "storageDir",
    "templateDirs",
    "skills",
    "extensions",
    "inherit",
    "onQuit",
    "activity",
    "viewer",
    "isolation",
    "hosts",
    "from",
];

pub fn print_versions() -> Result<()> {
    let git = crate::os::spawn::output(std::process::Command::new("git").arg("--version"));
    let git = git.map_or("no git".into(), |output| text::one_line(&String::from_utf8_lossy(&output.stdout), 80));
    let system = sysinfo::System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.into());
    let own = env!("CARGO_PKG_VERSION");
    output::print(format!("{BOLD}Versions{BOLD:#}\noffshoot {own}, {git}, {system} on {}", std::env::consts::ARCH))?;
    output::print(format!("\n{BOLD}Checks{BOLD:#}"))
}

pub fn print_configuration_and_log(home: &Home) -> Result<()> {
    let parse = |file: std::path::PathBuf| {
        jsonc_parser::parse_to_serde_value(&read_text(&file).ok()?, &Default::default()).ok()
    };
    let configuration = match home.existing("config.json").map(parse) {
        None => "defaults".into(),
        Some(None) => "unreadable, as the checks say".into(),
        Some(Some(value)) => serde_json::to_string_pretty(&without_secrets("", value))?,
    };
    output::print(format!("\n{BOLD}Configuration{BOLD:#}\n{}", text::plain(&configuration)))?;
    let lines = log::tail(&home.log(), LOG_LINES).with_context(|| format!("Cannot read {}", home.log().display()))?;
    let end = if lines.is_empty() { "empty".into() } else { text::plain(&lines.join("\n")) };
    output::print(format!("\n{BOLD}End of the log{BOLD:#}\n{end}"))
}

fn without_secrets(key: &str, value: Value) -> Value {
    match value {
        // A URL can carry a password.
        Value::String(text) if !HARMLESS.contains(&key) || text.contains("://") => "(hidden)".into(),
        Value::Array(items) => items.into_iter().map(|item| without_secrets(key, item)).collect(),
        Value::Object(map) => map.into_iter().map(|(key, item)| (key.clone(), without_secrets(&key, item))).collect(),
        other => other,
    }
}
