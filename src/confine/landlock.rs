//! Confinement on Linux.

use super::Policy;
use anyhow::{Context, Result, anyhow};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use std::ffi::OsStr;
use std::process::{Child, Command};

pub fn command(_policy: &Policy, program: &OsStr) -> Command {
    Command::new(program)
}

/// Landlock binds a thread and all that it starts, for good. So a thread is spent on it.
pub fn spawn(policy: &Policy, command: &mut Command) -> Result<Child> {
    let confined = || {
        restrict_this_thread(policy).context("Landlock is turned off, or Linux is older than 5.19")?;
        Ok(crate::os::spawn::start(command)?)
    };
    std::thread::scope(|threads| threads.spawn(confined).join()).map_err(|_| anyhow!("Landlock has panicked"))?
}

/// For a thread that is about to replace its process with a `command`.
pub fn prepare_exec(policy: &Policy) -> Result<()> {
    restrict_this_thread(policy)
}

fn restrict_this_thread(policy: &Policy) -> Result<()> {
    // Later versions also count calls on devices and sockets as writes, which are to stay open.
    let writes = AccessFs::from_write(ABI::V3);
    Ruleset::default()
        // The first version forbids every move between two folders, which most tools need.
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(&policy.writable, writes))?
        .add_rules(path_beneath_rules(&policy.devices, AccessFs::WriteFile | AccessFs::Truncate))?
        .add_rules(path_beneath_rules(&policy.links, AccessFs::MakeSym))?
        .restrict_self()?;
    Ok(())
}
