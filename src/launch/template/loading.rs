//! What a template wants loaded: context files, skills, extensions and MCP servers.

use super::front_matter::{FrontMatter, flag, items, word};
use crate::home::config::Part;
use anyhow::{Result, anyhow};
use serde_json::Value;
use std::collections::BTreeMap;

/// Where it is silent, the configuration's defaults apply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loading {
    pub inherit: BTreeMap<Part, bool>,
    pub context_files: Option<bool>,
    pub omits_global_context: bool,
    pub skills: Option<Vec<String>>,
    pub extensions: Option<Vec<String>>,
    /// Beside `extensions`, or the defaults.
    pub added_extensions: Vec<String>,
    pub excluded_extensions: Vec<String>,
}

impl Loading {
    /// Nothing of the parent's, and none of the defaults.
    pub fn isolated() -> Loading {
        Loading {
            inherit: Part::ALL.into_iter().map(|part| (part, false)).collect(),
            context_files: Some(false),
            skills: Some(Vec::new()),
            extensions: Some(Vec::new()),
            ..Loading::default()
        }
    }

    pub fn read(head: &FrontMatter) -> Result<Loading> {
        let mut loading = Loading {
            context_files: head.switch("contextFiles")?,
            omits_global_context: head.switch("inheritGlobalContext")? == Some(false),
            added_extensions: head.list("subagentOnlyExtensions"),
            excluded_extensions: head.list("excludeExtensions"),
            ..Loading::default()
        };
        if let Some(value) = head.value("inherit") {
            let parts = parts(&value)?;
            loading.inherit = Part::ALL.into_iter().map(|part| (part, parts.contains(&part))).collect();
        }
        if let Some(value) = head.value("skills").or(head.value("skill")) {
            loading.skills = loading.read_list(&value, &[Part::Skills]);
        }
        if let Some(value) = head.value("extensions") {
            loading.extensions = loading.read_list(&value, &[Part::Extensions, Part::Mcp]);
        } else if head.has("extensions") {
            // For pi-subagents, the bare key means none of the parent's.
            loading.inherit.entry(Part::Extensions).or_insert(false);
        }
        loading.read_foreign_switches(head)?;
        Ok(loading)
    }

    /// Names, among which `*` stands for the parent's; or a switch for all or none.
    fn read_list(&mut self, value: &Value, parts: &[Part]) -> Option<Vec<String>> {
        let mut names = items(value);
        let switch = all_or_none(value);
        let has_star = names.extract_if(.., |name| name == "*").count() > 0;
        if switch == Some(false) {
            self.inherit.extend(parts.iter().map(|&part| (part, false)));
            return Some(Vec::new());
        }
        if switch == Some(true) || has_star {
            self.inherit.extend(parts.iter().map(|&part| (part, true)));
        }
        if switch.is_some() { None } else { Some(names) }
    }

    fn read_foreign_switches(&mut self, head: &FrontMatter) -> Result<()> {
        if let Some(inherits) = head.switch("inheritSkills")? {
            self.inherit.insert(Part::Skills, inherits);
        }
        let context = head.switch("inheritProjectContext")?;
        if context == Some(true) || head.choice("promptMode").as_deref() == Some("append") {
            self.inherit.insert(Part::Context, true);
        }
        if context == Some(false) || head.switch("omitClaudeMd")? == Some(true) {
            self.context_files = Some(false);
        }
        if head.switch("isolated")? == Some(true) {
            *self = Loading::isolated();
        }
        Ok(())
    }
}

fn all_or_none(value: &Value) -> Option<bool> {
    match word(value).to_lowercase().as_str() {
        "all" | "*" => Some(true),
        "none" => Some(false),
        _ => flag(value),
    }
}

fn parts(value: &Value) -> Result<Vec<Part>> {
    let part = |name: &str| {
        serde_json::from_value(name.to_lowercase().into())
            .map_err(|_| anyhow!("inherit has \"{name}\"; use true, or a list of context, skills, extensions and mcp"))
    };
    match all_or_none(value) {
        Some(true) => Ok(Part::ALL.to_vec()),
        Some(false) => Ok(Vec::new()),
        None => items(value).iter().flat_map(|item| item.split_whitespace()).map(part).collect(),
    }
}
