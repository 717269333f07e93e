//! A run's limits, set so that Pi's own retry of a stalled connection comes before the limit on silence.

use crate::home::{Home, config::Config, read_text};
use crate::model::{RunLimits, Spec, Trust};
use serde_json::Value;

const PI_DEFAULT_IDLE_MS: f64 = 300_000.0;
/// Pi's clock starts later than ours, and is coarse.
const LEAD_SECONDS: f64 = 30.0;

/// How long Pi bears a silent connection before it reports a retry; 0 is for ever.
fn pi_patience_seconds(home: &Home, spec: &Spec) -> f64 {
    let project = Some(spec.cwd.join(".pi")).filter(|_| spec.trust == Trust::Given);
    // Pi reports a file that cannot be read, and goes by its defaults.
    let read = |folder: &std::path::PathBuf| serde_json::from_str(&read_text(&folder.join("settings.json")).ok()?).ok();
    let settings: Vec<Value> = project.iter().chain([&home.agent_dir]).filter_map(read).collect();
    let setting = |pointer: &str| settings.iter().find_map(|file| file.pointer(pointer));
    // It may also be a number in quotes, or "disabled".
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).unwrap_or(0.0);
    let silent_retries = setting("/retry/provider/maxRetries").map_or(0.0, number);
    setting("/httpIdleTimeoutMs").map_or(PI_DEFAULT_IDLE_MS, number) / 1000.0 * (1.0 + silent_retries)
}

/// A limit that the user has set below Pi's stands: they want the run to end sooner.
fn after_pi(limit: f64, is_users: bool, pi_patience: f64) -> f64 {
    if pi_patience <= 0.0 || is_users && limit < pi_patience { limit } else { limit.max(pi_patience + LEAD_SECONDS) }
}

pub fn run_limits(home: &Home, config: &Config, spec: &Spec) -> RunLimits {
    let limits = config.run_limits(spec.limits);
    let is_users = spec.limits.inactivity_seconds.is_some() || config.sets_inactivity();
    let inactivity_seconds = after_pi(limits.inactivity_seconds, is_users, pi_patience_seconds(home, spec));
    RunLimits { inactivity_seconds, ..limits }
}

#[test]
fn the_limit_on_silence_never_ties_with_pi() {
    for (limit, is_users, pi_patience, expected) in [
        (300.0, false, 300.0, 330.0),
        (300.0, false, 900.0, 930.0),
        (300.0, false, 60.0, 300.0),
        (300.0, false, 0.0, 300.0),
        (300.0, true, 300.0, 330.0),
        (120.0, true, 300.0, 120.0),
        (0.0, true, 300.0, 0.0),
    ] {
        assert_eq!(after_pi(limit, is_users, pi_patience), expected);
    }
}
