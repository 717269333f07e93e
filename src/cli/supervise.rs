//! `offshoot supervise`: one parent's supervisor.

use super::output::answer;
use crate::home::Home;
use crate::os::files;
use crate::supervisor;

pub async fn run(home: Home, parent: String, starter: Option<String>) {
    // It may have been started from inside a worktree, which stays for as long as a process is there.
    std::env::set_current_dir(&home.agent_dir).ok();
    // A detached process has no stderr, so the reason for its death goes to a file, which `doctor` points to.
    let log = home.crash_log();
    let last_words = move |words: String| drop(files::write(&log, words.as_bytes()));
    let on_panic = last_words.clone();
    std::panic::set_hook(Box::new(move |panic| on_panic(panic.to_string())));

    let listening = supervisor::listen(home, parent, starter).await;
    answer(listening.as_ref().map(Option::is_some));
    if let Ok(Some(listening)) = listening
        && let Err(error) = listening.serve().await
    {
        last_words(format!("{error:#}"));
    }
}
