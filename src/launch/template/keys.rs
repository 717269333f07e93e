//! Every key that is read, and the one that an unknown key may have meant.

use super::front_matter::normal_key;
use std::collections::BTreeSet;
use std::sync::LazyLock;

const OWN: &str = "name description hint provider model thinking tools disallowedTools readonly permission inherit \
    skills extensions contextFiles ask worktree worktreeFrom setup check isolation launcher limits";
pub const LIMITS: &str = "wallClockSeconds inactivitySeconds costUsd turns maxTurns";
/// Of Claude Code, OpenCode, GitHub Copilot, Gemini CLI, Qwen Code, Augment and the two pi-subagents packages.
const FOREIGN: &str = "allowedTools enabledTools coreTools excludeTools disabledTools permissions permissionMode \
    approvalMode hooks mcpServers toolBudget toolTimeoutMs steps maxSteps maxIterations timeoutMs maxRuntimeMs \
    timeoutSeconds timeoutMins maxTimeMinutes runConfig maxBudgetUsd effort reasoningEffort modelConfig kind \
    skill inheritSkills inheritProjectContext inheritGlobalContext omitClaudeMd promptMode isolated \
    excludeExtensions subagentOnlyExtensions persistSession outputTranscript runner machine \
    disable disabled enabled disableModelInvocation infer mode hidden advertise";
/// Real keys that resemble one of the above.
const UNRELATED: [&str; 4] = ["models", "task", "lint", "find"];

static KNOWN: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let dotted = LIMITS.split_whitespace().map(|limit| normal_key(&format!("limits.{limit}")));
    all().map(normal_key).chain(dotted).collect()
});

fn all() -> impl Iterator<Item = &'static str> {
    [OWN, LIMITS, FOREIGN].into_iter().flat_map(str::split_whitespace)
}

pub fn is_known(normal_key: &str) -> bool {
    KNOWN.contains(normal_key)
}

/// The key that is a slip of the finger or two away.
pub fn meant_by(unknown: &str) -> Option<&'static str> {
    let written = normal_key(unknown);
    let written = written.trim_start_matches("limits.");
    if UNRELATED.contains(&written) || KNOWN.iter().all(|key| written.len() > key.len() + 2) {
        return None;
    }
    let slips = |key: &&str| strsim::osa_distance(written, &key.to_lowercase());
    all().min_by_key(slips).filter(|key| slips(key) <= if key.len() < 8 { 1 } else { 2 })
}
