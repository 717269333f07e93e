//! What a running agent is doing.

#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    Starting,
    AwaitingLauncher,
    Thinking,
    Writing,
    /// Such as `bash: cargo test`.
    Calling(String),
    Retrying,
    Compacting,
    Stopping,
    /// Its supervisor died, and the next one cleans up.
    Recovering,
}
