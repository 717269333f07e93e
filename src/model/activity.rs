//! What a running agent is doing.

#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    /// With the user's command, as is `Checking`.
    SettingUp(String),
    Starting,
    AwaitingLauncher,
    Thinking,
    Writing,
    /// Such as `bash: cargo test`.
    Calling(String),
    Retrying,
    Compacting,
    Checking(String),
    /// Its changes are being merged or written, or wait for their turn.
    Landing,
    /// Its check waits for others to end.
    AwaitingChecks,
    Stopping,
    /// Its supervisor died, and the next one cleans up.
    Recovering,
}
