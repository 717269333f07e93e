//! What `ulimit` sets. A shell sends its limits with its environment, since its supervisor may have been started by
//! another shell.

use serde::{Deserialize, Serialize};

/// In an `Env`: the limits, as JSON. The process that is started with it gets the limits, and not the variable.
pub const LIMITS_VARIABLE: &str = "OFFSHOOT_LIMITS";

/// One for each resource, in a fixed order. Windows has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProcessLimits(Vec<Limit>);

/// `u64::MAX` is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Limit {
    soft: u64,
    hard: u64,
}

impl ProcessLimits {
    /// Whether a process with these limits can give the wanted ones to its child. A hard limit cannot be raised.
    pub fn can_give(&self, wanted: &ProcessLimits) -> bool {
        self.0.iter().zip(&wanted.0).all(|(own, wanted)| wanted.hard <= own.hard)
    }

    /// Tells apart limits that differ in what they can give.
    pub fn ceiling(&self) -> String {
        self.0.iter().map(|limit| format!("{} ", limit.hard)).collect()
    }
}

#[cfg(not(unix))]
impl ProcessLimits {
    pub fn of_this_process() -> ProcessLimits {
        ProcessLimits::default()
    }

    pub fn give_to(self, _command: &mut std::process::Command) {}
}

#[cfg(unix)]
mod unix {
    use super::{Limit, ProcessLimits};
    use rustix::process::Resource::{self, As, Core, Cpu, Data, Fsize, Memlock, Nofile, Nproc, Stack};
    use rustix::process::{Rlimit, getrlimit, setrlimit};
    use std::os::unix::process::CommandExt;

    const RESOURCES: [Resource; 9] = [As, Core, Cpu, Data, Fsize, Memlock, Nofile, Nproc, Stack];

    impl ProcessLimits {
        pub fn of_this_process() -> ProcessLimits {
            let limit = |Rlimit { current, maximum }| Limit {
                soft: current.unwrap_or(u64::MAX),
                hard: maximum.unwrap_or(u64::MAX),
            };
            ProcessLimits(RESOURCES.map(getrlimit).map(limit).into())
        }

        /// As far as this process can.
        pub fn give_to(self, command: &mut std::process::Command) {
            let own = ProcessLimits::of_this_process();
            if self == own {
                return;
            }
            let set = move || {
                for ((resource, wanted), own) in RESOURCES.into_iter().zip(&self.0).zip(&own.0) {
                    let within = |value: u64| Some(value.min(own.hard)).filter(|value| *value != u64::MAX);
                    // macOS refuses some changes, such as of the stack's size. The child then keeps our limit.
                    setrlimit(resource, Rlimit { current: within(wanted.soft), maximum: within(wanted.hard) }).ok();
                }
                Ok(())
            };
            // SAFETY: the closure makes system calls alone, and neither allocates nor takes a lock.
            unsafe { command.pre_exec(set) };
        }
    }
}
