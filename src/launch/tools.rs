//! Which tools a template asks for, and which its agent gets. A restriction is never widened.

use super::front_matter::{flag, items, split_outside_brackets};
use crate::model::READ_ONLY_TOOLS;
use crate::wording::text;
use anyhow::{Result, bail, ensure};
use serde_json::Value;

const BUILT_IN: [&str; 9] = ["read", "bash", "powershell", "edit", "write", "grep", "find", "ls", "codemode"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolWishes {
    /// `None` if the template names no tools.
    allowed: Option<Vec<String>>,
    denied: Vec<String>,
    read_only: bool,
}

/// Pi's name for a tool, which other agents' templates capitalise or call something else.
fn pi_name(name: &str) -> String {
    match name.to_lowercase().as_str() {
        "glob" => "find".into(),
        "list" => "ls".into(),
        "multiedit" => "edit".into(),
        lower if BUILT_IN.contains(&lower) => lower.into(),
        _ => name.into(),
    }
}

fn names(value: &Value) -> Vec<String> {
    let words = |item: &String| -> Vec<_> {
        let item = item.replace(" (", "(");
        split_outside_brackets(&item, |c| c.is_whitespace() || c == ',')
            .filter(|w| !w.is_empty())
            .map(pi_name)
            .collect()
    };
    items(value).iter().flat_map(words).collect()
}

fn forbids(rule: &Value) -> bool {
    rule.as_object().map_or(flag(rule) == Some(false), |rules| rules.values().any(forbids))
}

impl ToolWishes {
    /// Refuses a restriction that it cannot read.
    pub fn read(
        tools: Option<Value>,
        disallowed: Option<Value>,
        permission: Option<Value>,
        read_only: bool,
    ) -> Result<Self> {
        let mut denied = disallowed.as_ref().map(names).unwrap_or_default();
        let is_map = disallowed.is_some_and(|list| list.is_object()) || denied.iter().any(|name| name.ends_with(':'));
        ensure!(!is_map, "disallowedTools is not a list; write it as [bash, write]");
        let rules = match permission {
            Some(Value::Object(rules)) => rules,
            Some(rule) if flag(&rule).is_some() || rule == "ask" => [("*".to_owned(), rule)].into_iter().collect(),
            Some(_) => {
                bail!("permission is not a map; give each tool an indented line, and quote patterns such as \"*\"")
            }
            None => Default::default(),
        };
        let mut permitted = Vec::new();
        for (name, rule) in &rules {
            let list = if forbids(rule) { &mut denied } else { &mut permitted };
            list.push(pi_name(name));
            list.extend((name == "edit").then(|| "write".to_owned()));
        }
        let mut allowed = match &tools {
            Some(Value::Object(map)) => {
                let (on, off): (Vec<_>, Vec<_>) = map.iter().partition(|(_, wanted)| flag(wanted) == Some(true));
                denied.extend(off.into_iter().map(|(name, _)| pi_name(name)));
                Some(on.into_iter().map(|(name, _)| pi_name(name)).collect::<Vec<_>>()).filter(|on| !on.is_empty())
            }
            Some(list) => match names(list) {
                names if matches!(&*names.join(" ").to_lowercase(), "*" | "all" | "all tools" | "inherit") => None,
                names if matches!(&*names.join(" ").to_lowercase(), "none" | "false") => Some(Vec::new()),
                names => Some(names),
            },
            None => None,
        };
        if denied.extract_if(.., |name| name == "*").count() > 0 {
            allowed.get_or_insert(permitted);
        }
        // Part of a tool cannot be forbidden, so all of it is.
        let denied = denied.iter().map(|name| pi_name(name.split('(').next().unwrap_or(name))).collect();
        Ok(ToolWishes { allowed, denied, read_only })
    }

    /// The child's tools (`None`: Pi's normal activation), and those that it must not have.
    pub fn resolve(
        &self,
        parent: &[String],
        has_extensions: bool,
        only_narrow: bool,
        notes: &mut Vec<String>,
    ) -> (Option<Vec<String>>, Vec<String>) {
        let exists = |name: &String| has_extensions || BUILT_IN.contains(&name.as_str());
        let mut tools = match &self.allowed {
            None if has_extensions && !self.read_only => return (None, self.denied.clone()),
            None => parent.iter().filter(|name| exists(name)).cloned().collect(),
            Some(named) => named.clone(),
        };
        let mut leave_out = |why: &str, unfit: &dyn Fn(&String) -> bool| {
            let dropped: Vec<_> = tools.extract_if(.., |name| unfit(name)).collect();
            notes.extend((!dropped.is_empty()).then(|| format!("Left out {}: {why}.", text::choices(dropped))));
        };
        leave_out("a tool cannot be limited to some of its uses", &|name| name.contains('('));
        leave_out("the agent has no such tool", &|name| !exists(name) || name.starts_with(['+', '-']));
        leave_out("a project's template cannot add a tool that the parent lacks", &|name| {
            only_narrow && !parent.contains(name)
        });
        let unknown: Vec<_> = self.denied.iter().filter(|name| !exists(name)).collect();
        if !unknown.is_empty() {
            notes.push(format!("Forbidding {} does nothing: the agent has no such tool.", text::choices(unknown)));
        }
        let mut seen = std::collections::BTreeSet::new();
        tools.retain(|name| {
            let writes = self.read_only && !READ_ONLY_TOOLS.contains(&name.as_str());
            !writes && !self.denied.contains(name) && seen.insert(name.clone())
        });
        (Some(tools), self.denied.clone())
    }
}
