//! Rules on tools, from `permission`, `permissions` and `hooks`, in each tool's shape.

use super::front_matter::{FrontMatter, flag, items, normal_key, word};
use crate::model::Permission;
use anyhow::{Context, Result, bail};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// As written; `*` is every tool that has no rule of its own.
    pub tool: String,
    pub verdict: Permission,
    /// Whether it is for some commands or paths only.
    pub is_partial: bool,
}

impl Rule {
    /// `tool` may have a pattern in brackets, as in `Bash(git *)`.
    pub fn new(tool: &str, verdict: Permission) -> Rule {
        let (tool, pattern) =
            tool.split_once('(').map_or((tool, "*"), |(tool, rest)| (tool, rest.trim_end_matches(')')));
        Rule::for_pattern(tool, pattern, verdict)
    }

    fn for_pattern(tool: &str, pattern: &str, verdict: Permission) -> Rule {
        Rule { tool: tool.trim().to_owned(), verdict, is_partial: !matches!(pattern, "*" | "**") }
    }
}

pub fn read(head: &FrontMatter) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    for key in ["permission", "permissions"] {
        let Some(value) = head.value(key) else { continue };
        rules.extend(rules_of(&value).with_context(|| {
            format!("{key} cannot be read; give each tool an indented line with allow, ask or deny, and quote patterns such as \"*\"")
        })?);
    }
    Ok(rules)
}

fn verdict(value: &Value) -> Option<Permission> {
    match flag(value) {
        Some(true) => Some(Permission::Allow),
        Some(false) => Some(Permission::Deny),
        None => word(value).eq_ignore_ascii_case("ask").then_some(Permission::Ask),
    }
}

fn rules_of(value: &Value) -> Option<Vec<Rule>> {
    match value {
        Value::Object(map) => {
            let rules: Option<Vec<_>> = map.iter().map(|(key, value)| rules_of_entry(key, value)).collect();
            Some(rules?.concat())
        }
        Value::Array(list) if !list.is_empty() && list.iter().all(Value::is_string) => {
            let named = list.iter().map(|tool| Rule::new(&word(tool), Permission::Allow));
            Some(named.chain([Rule::new("*", Permission::Deny)]).collect())
        }
        Value::Array(list) => list.iter().map(listed_rule).collect(),
        whole => Some(vec![Rule::new("*", verdict(whole)?)]),
    }
}

fn rules_of_entry(key: &str, value: &Value) -> Option<Vec<Rule>> {
    // Claude Code lists the tools under each verdict.
    if let Some(verdict) = verdict(&key.into()) {
        return (!value.is_object()).then(|| items(value).iter().map(|tool| Rule::new(tool, verdict)).collect());
    }
    match value {
        Value::Object(patterns) => {
            patterns.iter().map(|(pattern, value)| Some(Rule::for_pattern(key, pattern, verdict(value)?))).collect()
        }
        whole => Some(vec![Rule::new(key, verdict(whole)?)]),
    }
}

/// OpenCode's `{action, resource, effect}`.
fn listed_rule(rule: &Value) -> Option<Rule> {
    let pattern = rule.get("resource").map_or("*".into(), word);
    Some(Rule::for_pattern(rule["action"].as_str()?, &pattern, verdict(&rule["effect"])?))
}

/// The tools whose calls a hook may refuse. It is not run, so they cannot be given.
pub fn guarded_by_hooks(head: &FrontMatter) -> Result<Vec<String>> {
    let is_guard =
        |event: &str| ["pretooluse", "permissionrequest"].iter().any(|name| normal_key(event).contains(name));
    let guards = match head.value("hooks") {
        Some(Value::Object(events)) => {
            events.into_iter().filter(|(event, _)| is_guard(event)).map(|pair| pair.1).collect()
        }
        Some(other) if is_guard(&word(&other)) => vec![Value::Null],
        _ => Vec::new(),
    };
    let mut tools = Vec::new();
    for guard in guards.iter().flat_map(|hooks| hooks.as_array().map_or(std::slice::from_ref(hooks), Vec::as_slice)) {
        let matcher = guard["matcher"].as_str().unwrap_or("*").replace(".*", "*");
        for name in matcher.trim_matches(['^', '$', '(', ')']).split(['|', ',']).map(str::trim) {
            let is_name = name.chars().all(|c| c.is_alphanumeric() || "_-*".contains(c));
            if !is_name || name.trim_matches('*').is_empty() {
                bail!(
                    "a hook guards its tools, and hooks are not run; move the guard to an extension, and remove hooks"
                );
            }
            tools.push(name.to_owned());
        }
    }
    Ok(tools)
}
