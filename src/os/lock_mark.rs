//! A second mark on an agent's processes, for those that lose the one in their environment: Redis, nginx and
//! PostgreSQL write their title over it, and `env -i` drops it. It is a value for the limit on file locks, which
//! Linux has long ignored, every descendant inherits and anyone can read. Other systems have no such limit.

/// Sixty bits of the id.
fn value_for(marker: &str) -> Option<u64> {
    u64::from_str_radix(marker.get(..15)?, 16).ok().filter(|_| cfg!(target_os = "linux"))
}

#[cfg(target_os = "linux")]
pub fn apply(pid: u32, marker: &str) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let limit = Rlimit { current: value_for(marker), maximum: None };
    // Refused for a setuid launcher or under a lowered hard limit. The environment's mark then has to do.
    Pid::from_raw(pid as i32).map(|pid| prlimit(Some(pid), Resource::Locks, limit));
}

/// The same for one bash command, where agents share a process.
pub fn shell_prefix(marker: &str) -> String {
    value_for(marker).map(|value| format!("ulimit -Sx {value} 2>/dev/null; ")).unwrap_or_default()
}

pub fn is_on(pid: u32, markers: &[String]) -> bool {
    let limits = std::fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
    let value =
        limits.lines().find_map(|line| line.strip_prefix("Max file locks")?.split_whitespace().next()?.parse().ok());
    value.is_some() && markers.iter().any(|marker| value_for(marker) == value)
}
