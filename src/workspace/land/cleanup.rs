//! Cleans a commit message as `git commit -m` does, by the user's `commit.cleanup`.

use crate::workspace::git::Git;
use anyhow::{Result, bail, ensure};

const SCISSORS: &str = "------------------------ >8 ------------------------";

#[derive(Clone, Copy, PartialEq)]
pub enum Cleanup {
    Nothing,
    Whitespace,
    WhitespaceAndComments,
}

impl Cleanup {
    pub fn of(user: &Git) -> Result<Cleanup> {
        Ok(match user.text_if_any(&["config", "commit.cleanup"])?.as_deref() {
            // The first two do more only in an editor.
            None | Some("default" | "scissors" | "whitespace") => Cleanup::Whitespace,
            Some("strip") => Cleanup::WhitespaceAndComments,
            Some("verbatim") => Cleanup::Nothing,
            Some(other) => bail!("Git does not know the value \"{other}\" of your commit.cleanup. Correct it"),
        })
    }

    /// The message as the hooks get it.
    pub fn before_hooks(self, user: &Git, message: &str) -> Result<Vec<u8>> {
        match self {
            Cleanup::Nothing if message.ends_with('\n') => Ok(message.into()),
            Cleanup::Nothing => Ok(format!("{message}\n").into()),
            _ => user.feed(&["stripspace"], message.as_bytes()),
        }
    }

    /// The message as it is stored.
    pub fn finally(self, user: &Git, message: &str) -> Result<Vec<u8>> {
        let message = above_scissors(user, message)?;
        let cleaned = match self {
            Cleanup::WhitespaceAndComments => user.feed(&["stripspace", "--strip-comments"], message.as_bytes())?,
            _ => self.before_hooks(user, message)?,
        };
        let is_empty = cleaned.trim_ascii().is_empty();
        ensure!(!is_empty, "Nothing was committed, since git's clean-up leaves the message empty. Give another");
        Ok(cleaned)
    }
}

/// With `commit.verbose`, git drops all from its line of scissors on.
fn above_scissors<'a>(user: &Git, message: &'a str) -> Result<&'a str> {
    if !message.contains(SCISSORS) {
        return Ok(message);
    }
    let verbose = user.text_if_any(&["config", "--type=bool-or-int", "commit.verbose"])?;
    if verbose.is_none_or(|level| level == "false" || level == "0") {
        return Ok(message);
    }
    let cut = user.feed(&["stripspace", "--comment-lines"], SCISSORS.as_bytes())?;
    let above = message.split_inclusive('\n').take_while(|line| line.as_bytes() != cut);
    Ok(&message[..above.map(str::len).sum()])
}
