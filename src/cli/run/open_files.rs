//! Each item under way holds sockets, here and in the supervisor, and macOS lets a shell open only 256 files.

/// A supervisor that this command starts inherits the limit.
#[cfg(unix)]
pub fn make_room(jobs: usize) -> anyhow::Result<()> {
    use anyhow::{Context, ensure};
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const FOR_AN_ITEM: u64 = 8;
    const BESIDES: u64 = 64;
    let (needed, Rlimit { current, maximum }) = (BESIDES + FOR_AN_ITEM * jobs as u64, getrlimit(Resource::Nofile));
    if current.is_none_or(|current| current >= needed) {
        return Ok(());
    }
    ensure!(
        maximum.is_none_or(|maximum| maximum >= needed),
        "{jobs} items at once need {needed} open files, which is over `ulimit -Hn`. Give a lower -j."
    );
    setrlimit(Resource::Nofile, Rlimit { current: Some(needed), maximum })
        .with_context(|| format!("Give a lower -j: {jobs} items at once need {needed} open files"))
}

#[cfg(not(unix))]
pub fn make_room(_jobs: usize) -> anyhow::Result<()> {
    Ok(())
}
