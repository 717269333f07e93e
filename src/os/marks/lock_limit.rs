//! The mark on Linux. Redis, nginx and PostgreSQL write their title over their environment, and `env -i` drops it.
//! The mark is a value for the limit on file locks, which Linux has long ignored, every descendant inherits and
//! anyone can read. Other systems have no such limit.

/// Sixty bits of the id.
fn value_for(marker: &str) -> Option<u64> {
    u64::from_str_radix(marker.get(..15)?, 16).ok().filter(|_| cfg!(target_os = "linux"))
}

#[cfg(target_os = "linux")]
fn set(pid: u32, current: Option<u64>) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    // Refused for a setuid launcher or under a lowered hard limit. The environment's mark then has to do.
    Pid::from_raw(pid as i32).map(|pid| prlimit(Some(pid), Resource::Locks, Rlimit { current, maximum: None }));
}

#[cfg(not(target_os = "linux"))]
fn set(_pid: u32, _current: Option<u64>) {}

pub fn apply(pid: u32, marker: &str) {
    set(pid, value_for(marker));
}

/// What `start` starts has this mark from its first moment. No other thread may start a process meanwhile.
#[cfg(target_os = "linux")]
pub fn passing_on<T>(marker: &str, start: impl FnOnce() -> T) -> T {
    let own = rustix::process::getrlimit(rustix::process::Resource::Locks).current;
    apply(std::process::id(), marker);
    let started = start();
    set(std::process::id(), own);
    started
}

#[cfg(not(target_os = "linux"))]
pub fn passing_on<T>(_marker: &str, start: impl FnOnce() -> T) -> T {
    start()
}

pub fn shed() {
    set(std::process::id(), None);
}

/// For one bash command, where agents share a process.
pub fn bash_prefix(marker: &str) -> String {
    value_for(marker).map(|value| format!("ulimit -Sx {value} 2>/dev/null; ")).unwrap_or_default()
}

pub fn is_on(pid: u32, markers: &[String]) -> bool {
    let limits = std::fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
    let value =
        limits.lines().find_map(|line| line.strip_prefix("Max file locks")?.split_whitespace().next()?.parse().ok());
    value.is_some() && markers.iter().any(|marker| value_for(marker) == value)
}
