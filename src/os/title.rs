//! On macOS, a process that sets its title, as Pi does, overwrites its arguments but not their count. Its first
//! variables are then listed as arguments, and are missing from its environment.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// A process's arguments, and the variables that were listed with them.
#[derive(Debug, PartialEq)]
pub struct Listed<'a> {
    pub args: &'a [OsString],
    pub variables: &'a [OsString],
}

pub fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
}

/// `name` is that of the program's file, which no title changes.
pub fn separate<'a>(name: &OsStr, listed: &'a [OsString]) -> Listed<'a> {
    // An empty title leaves no word of its own.
    let title_words = usize::from(listed.first().is_some_and(|first| !is_assignment(&first.to_string_lossy())));
    let (title, rest) = listed.split_at(title_words);
    // The system cuts a long name short.
    let is_program = |word: &OsString| {
        let file = Path::new(word).file_name().unwrap_or_default();
        file.as_encoded_bytes().starts_with(name.as_encoded_bytes())
    };
    let is_variable =
        |word: &OsString| !word.as_encoded_bytes().starts_with(b"-") && word.as_encoded_bytes().contains(&b'=');
    if title.iter().any(is_program) || !rest.iter().all(is_variable) {
        return Listed { args: listed, variables: &[] };
    }
    Listed { args: title, variables: rest }
}

#[test]
fn variables_behind_a_title_are_no_arguments_and_a_mention_is_no_variable() {
    for (name, listed, args) in [
        ("node", "pi|API_KEY=secret|OFFSHOOT_AGENT=a", 1),
        ("node", "npm run dev|API_KEY=secret|odd-name=1", 1),
        ("node", "API_KEY=secret|OFFSHOOT_AGENT=a", 0),
        ("rg", "/opt/bin/rg|OFFSHOOT_AGENT=a", 2),
        ("python3.12", "python3|find.py|OFFSHOOT_AGENT=a", 3),
        ("emacs-30", "emacs|--daemon=work", 2),
    ] {
        let listed: Vec<OsString> = listed.split('|').map(Into::into).collect();
        assert_eq!(separate(name.as_ref(), &listed), Listed { args: &listed[..args], variables: &listed[args..] });
    }
}
