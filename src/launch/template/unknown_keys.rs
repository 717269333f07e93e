//! Keys that are not read. One that seems meant to hold the agent back must not pass unnoticed.

use super::front_matter::{FrontMatter, UnknownKey};
use super::keys;
use crate::launch::name_words::{has_any, words};
use crate::wording::text;
use anyhow::{Result, bail};

/// So many unknown keys are compared with every known one.
const COMPARED_KEYS: usize = 50;

/// In a key, these words restrict whatever their value is.
const RESTRICTING: &str = "allowed allowlist approval approvals blacklist blocked blocklist budget confirm deny denied \
    denylist disable disabled disallow disallowed exclude excluded forbid forbidden limit limits max only permission \
    permissions policy prohibited readonly restrict restricted restriction restrictions sandbox sandboxed timeout tool \
    tools toolset toolsets whitelist";
/// An empty list of these takes nothing away.
const DENYING: &str =
    "blocked deny denied disable disabled disallowed exclude excluded forbidden prohibited restricted";
/// These restrict when they are turned off.
const POWERS: &str = "access allow bash can commands edit edits exec execute network shell terminal write writes";
/// A restriction on these costs nothing to ignore: an agent starts no others, and the rest is about its answers.
const HARMLESS: &str = "agent agents subagent subagents delegate delegation depth nesting spawn children concurrent \
    concurrency parallel token tokens output context retries retry model models invocation doc";
/// An agent that can only read would still break a restriction on these.
const PLACES: &str = "path paths file files dir dirs directory directories folder folders";
/// The known keys whose misspelling would leave an agent with more than was meant.
const NARROWING: &str = "tools allowedTools enabledTools coreTools disallowedTools disabledTools excludeTools readonly \
    permission permissions permissionMode approvalMode";

#[derive(Default)]
pub struct Findings {
    pub warnings: Vec<String>,
    /// There is a restriction that cannot be enforced as written, so the agent may only read.
    pub narrows: bool,
}

fn restricts(key: &str, value: &str) -> bool {
    let (words, value) = (words(key), value.trim().trim_matches(['"', '\'', ',']).to_lowercase());
    let is_off = matches!(&*value, "false" | "no" | "off" | "none" | "deny" | "never" | "disabled" | "[]");
    let is_empty = matches!(&*value, "false" | "null" | "[]" | "{}");
    let grants = has_any(&words, "allowed allowlist whitelist tool tools toolset toolsets");
    let by_name = has_any(&words, RESTRICTING) && (!is_empty || grants && !has_any(&words, DENYING));
    let by_value = has_any(&words, POWERS) && is_off || matches!(&*value, "read-only" | "readonly" | "read_only");
    (by_name || by_value) && !has_any(&words, HARMLESS)
}

/// The key itself, or one within its value.
fn restriction_in(UnknownKey { name, value }: &UnknownKey) -> Option<String> {
    if !value.trim().is_empty() && restricts(name, value) {
        return Some(name.clone());
    }
    let separators: &[char] = if value.trim_start().starts_with('{') { &['{', '}', ','] } else { &['\n'] };
    let entries = value.split(separators).skip(1).filter_map(|entry| entry.split_once(':'));
    let entries = entries.map(|(key, value)| (format!("{name}.{}", key.trim().trim_matches(['"', '\''])), value));
    entries.filter(|(key, _)| !key.contains(' ')).find(|(key, value)| restricts(key, value)).map(|(key, _)| key)
}

pub fn examine(head: &FrontMatter) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut restrictions = Vec::new();
    for (index, key) in head.unknown.iter().enumerate() {
        let meant = (index < COMPARED_KEYS).then(|| keys::meant_by(&key.name)).flatten();
        let is_slip = meant.is_some_and(|meant| NARROWING.split_whitespace().any(|narrowing| narrowing == meant));
        if let Some(meant) = meant {
            findings.warnings.push(format!("The key {} is unknown. Did you mean {meant}?", key.name));
        }
        restrictions.extend(restriction_in(key).or_else(|| is_slip.then(|| key.name.clone())));
    }
    if let Some(key) = restrictions.iter().find(|key| has_any(&words(key), PLACES)) {
        let key = text::one_line(key, 80);
        bail!("{key} seems to restrict which files it may use, and that cannot be enforced; remove the key");
    }
    if !restrictions.is_empty() {
        let keys = text::one_line(&text::choices(&restrictions), 200);
        findings.warnings.push(format!("It can only read, since {keys} seems to be a restriction, and is unknown."));
        findings.narrows = true;
    }
    Ok(findings)
}
