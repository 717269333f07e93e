//! A diff as values, for a person to read. Its text holds nothing that a terminal would act on.

use crate::model::AgentAddress;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub files: Vec<DiffFile>,
    pub left_out: Vec<LeftOutLines>,
    /// Whether it shows only what has changed since the user's feedback.
    pub is_since_feedback: bool,
    /// That it is empty, or cut short.
    pub note: Option<String>,
}

#[derive(Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct DiffFile {
    /// From the top of the repository, and exactly as git has it, so it may hold any character.
    pub path: String,
    pub renamed_from: Option<String>,
    /// What the lines do not show, such as "new", "binary" or a change of mode.
    pub notes: Vec<String>,
    pub added: u64,
    pub removed: u64,
    pub hunks: Vec<DiffHunk>,
}

#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct DiffHunk {
    /// The function or section that it lies in, where git finds one.
    pub heading: String,
    pub lines: Vec<DiffLine>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct DiffLine {
    pub kind: LineKind,
    /// In the old file for a removed line, and otherwise in the new one.
    pub number: u64,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum LineKind {
    Context,
    Added,
    Removed,
}

/// Lines that the user has left out, and can put back.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LeftOutLines {
    pub id: String,
    pub path: String,
    /// The number of their first line, as the file was then.
    pub number: u64,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LinesRequest {
    pub agent: AgentAddress,
    pub edit: LinesEdit,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum LinesEdit {
    LeaveOut(LineChoice),
    /// It names some `LeftOutLines` by their id.
    PutBack(String),
}

/// A changed line, as the user saw it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct LineChoice {
    pub path: String,
    pub line: DiffLine,
    /// Whether the changed lines next to it are meant too.
    pub is_whole_hunk: bool,
    pub is_since_feedback: bool,
}
