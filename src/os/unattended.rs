//! The variables with which programs go on, or fail, where they would wait for a person.

use std::process::Command;

/// The editor leaves the text as it is, and an empty program for passwords is none.
const SET: [(&str, &str); 12] = [
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GH_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
];
/// These lead a question to a window, or to the terminal that the user is typing in.
const REMOVED: [&str; 3] = ["SSH_ASKPASS", "SUDO_ASKPASS", "GPG_TTY"];

pub fn apply(command: &mut Command) {
    command.envs(SET);
    for name in REMOVED {
        command.env_remove(name);
    }
}
