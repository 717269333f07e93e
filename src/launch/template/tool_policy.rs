//! What a template says about tools, with their names still as written.

use super::front_matter::{FrontMatter, flag, items, normal_key, split_outside_brackets, word};
use super::limits::limit;
use super::permissions::{self, Rule};
use crate::model::{CallRules, Permission};
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolPolicy {
    /// `None` if the template names no tools. Among others, `*` stands for Pi's own that the parent has.
    pub named: Option<Vec<String>>,
    pub rules: Vec<Rule>,
    pub guarded_by_hooks: Vec<String>,
    pub read_only: bool,
    /// Without `asked`, which follows from `rules`.
    pub call_rules: CallRules,
}

impl ToolPolicy {
    /// Refuses a restriction that it cannot read.
    pub fn read(head: &FrontMatter, is_copilot: bool) -> Result<ToolPolicy> {
        let mut policy = ToolPolicy {
            guarded_by_hooks: permissions::guarded_by_hooks(head)?,
            read_only: head.switch("readonly")? == Some(true),
            ..ToolPolicy::default()
        };
        for rule in permissions::read(head)? {
            policy.add_permission(rule);
        }
        for key in ["disallowedTools", "excludeTools", "disabledTools"] {
            let Some(value) = head.value(key) else { continue };
            let names = names(&value);
            let is_map = value.is_object() || names.iter().any(|name| name.ends_with(':'));
            ensure!(!is_map, "{key} is not a list; write it as [bash, write]");
            policy.rules.extend(names.iter().map(|name| Rule::new(name, Permission::Deny)));
        }
        match ["tools", "allowedTools", "enabledTools", "coreTools"].into_iter().find_map(|key| head.value(key)) {
            Some(tools) => policy.read_named(&tools),
            None if head.is_empty_string("tools") => policy.named = Some(Vec::new()),
            None => {}
        }
        // Copilot's `edit` also creates files.
        if let Some(named) = policy.named.as_mut().filter(|_| is_copilot)
            && let Some(at) = named.iter().position(|name| name.eq_ignore_ascii_case("edit"))
        {
            named.insert(at + 1, "write".into());
        }
        match head.choice("permissionMode").as_deref() {
            Some("plan") => policy.read_only = true,
            // It refuses whatever was not allowed beforehand.
            Some("dontask") => policy.read_only |= policy.named.is_none(),
            Some("manual") => policy.ask_before_changes(),
            None | Some("default" | "acceptedits" | "auto" | "bypasspermissions" | "inherit") => {}
            Some(other) => bail!("permissionMode is \"{other}\"; use plan, dontAsk or manual, or remove it"),
        }
        // Qwen Code's, where `default` asks before every change.
        match head.choice("approvalMode").as_deref() {
            Some("plan") => policy.read_only = true,
            Some("default" | "bubble") => policy.ask_before_changes(),
            None | Some("autoedit" | "auto" | "yolo" | "inherit") => {}
            Some(other) => bail!("approvalMode is \"{other}\"; use plan, default, auto-edit or yolo"),
        }
        policy.call_rules.max_calls = head.value("toolBudget").map(|budget| hard_budget(&budget)).transpose()?;
        policy.call_rules.command_seconds = limit(head, "toolTimeoutMs")?.filter(|&ms| ms > 0.0).map(|ms| ms / 1e3);
        Ok(policy)
    }

    /// For what is not one of Pi's tools, such as skills.
    pub fn forbids(&self, tool: &str) -> bool {
        self.rules.iter().any(|rule| rule.verdict != Permission::Allow && rule.tool.eq_ignore_ascii_case(tool))
    }

    fn ask_before_changes(&mut self) {
        ["bash", "edit"].into_iter().for_each(|tool| self.add_permission(Rule::new(tool, Permission::Ask)))
    }

    fn add_permission(&mut self, rule: Rule) {
        let CallRules { outside, repeated, .. } = &mut self.call_rules;
        match normal_key(&rule.tool).as_str() {
            "externaldirectory" => *outside = rule.verdict.max(*outside),
            "doomloop" => *repeated = rule.verdict.max(*repeated),
            // This permission is for every change to a file.
            "edit" => self.rules.extend([rule.clone(), Rule { tool: "write".into(), ..rule }]),
            _ => self.rules.push(rule),
        }
    }

    fn read_named(&mut self, tools: &Value) {
        if let Value::Object(map) = tools {
            let mut on = Vec::new();
            for (name, wanted) in map {
                match flag(wanted) {
                    Some(true) => on.push(name.clone()),
                    _ if wanted == "ask" => self.rules.push(Rule::new(name, Permission::Ask)),
                    _ => self.rules.push(Rule::new(name, Permission::Deny)),
                }
            }
            // In OpenCode that switch is for every change to a file.
            if map.get("edit").is_some_and(|wanted| flag(wanted) == Some(false)) && !map.contains_key("write") {
                self.rules.push(Rule::new("write", Permission::Deny));
            }
            if !on.is_empty() {
                self.rules
                    .extend(on.iter().map(|name| Rule::new(name, Permission::Allow)).filter(|_| map.contains_key("*")));
                on.extend(map.iter().filter(|(_, wanted)| *wanted == "ask").map(|(name, _)| name.clone()));
                self.named = Some(on);
            }
            return;
        }
        let names = names(tools);
        self.named = match &*names.join(" ").to_lowercase() {
            "*" | "all" | "all tools" | "inherit" | "true" => None,
            "none" | "false" => Some(Vec::new()),
            _ => Some(names),
        };
    }
}

fn names(value: &Value) -> Vec<String> {
    let words = |item: &String| -> Vec<_> {
        let item = item.replace(" (", "(");
        let words = split_outside_brackets(&item, |c| c.is_whitespace() || c == ',');
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    };
    items(value).iter().flat_map(words).collect()
}

fn hard_budget(budget: &Value) -> Result<u32> {
    let parsed = budget.as_str().and_then(|json| serde_json::from_str::<Value>(json).ok());
    let hard = &parsed.as_ref().unwrap_or(budget)["hard"];
    word(hard).parse().ok().context("toolBudget cannot be read; write it as {hard: 40}")
}
