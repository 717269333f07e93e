//! A worktree stays for as long as a person has a program running in it.

use super::Worktree;
use crate::os::visitors;
use crate::wording::text;
use anyhow::Result;

impl Worktree {
    /// The programs that keep it, as a list for a person. None if it is free to go.
    pub fn visitors(&self) -> Result<Option<String>> {
        let visitors = visitors::of(&self.path, &self.id)?;
        Ok((!visitors.is_empty()).then(|| text::choices(visitors)))
    }

    /// As `visitors`, but cheap for a free worktree. It can miss a program that has come in the last moment.
    pub fn recent_visitors(&self) -> Result<Option<String>> {
        if visitors::may_be_in(&self.path)? { self.visitors() } else { Ok(None) }
    }
}
