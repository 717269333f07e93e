//! Which tools an agent gets. A restriction is never widened.

use super::template::{Rule, ToolPolicy};
use super::tool_names::{BUILT_IN, SHELLS, deletes_files, fits, granted_by, is_for_other_job, is_mcp, restricted_by};
use crate::model::{CallRules, GIT_TOOL, ParentSetup, Permission, READ_ONLY_TOOLS};
use crate::wording::text;
use std::collections::BTreeSet;

const SEARCH_TOOLS: [&str; 3] = ["grep", "find", "ls"];

/// What there is to choose from.
pub struct Supply<'a> {
    pub parent_tools: &'a [String],
    pub parent: &'a ParentSetup,
    /// Extensions that were named for the agent. Nobody knows their tools before they load.
    pub has_own_extensions: bool,
    pub inherits_extensions: bool,
    pub has_mcp: bool,
    /// For a template that the user did not write.
    pub only_narrow: bool,
}

pub struct Tools {
    /// `None` leaves the choice to Pi's normal activation.
    pub active: Option<Vec<String>>,
    pub denied: Vec<String>,
    pub call_rules: CallRules,
}

impl Supply<'_> {
    fn has_extensions(&self) -> bool {
        self.has_own_extensions || self.inherits_extensions
    }

    fn may_exist(&self, name: &str) -> bool {
        if is_mcp(name) || name == "tool_search" {
            return self.has_mcp || self.has_extensions();
        }
        let is_name = !name.starts_with(['+', '-']) && !name.contains([':', '/']);
        BUILT_IN.contains(&name) || self.has_extensions() && is_name
    }

    fn parent_has(&self, name: &str) -> bool {
        self.parent_tools.iter().chain(&self.parent.indirect_tools).any(|tool| fits(tool, name))
    }

    /// A shell can do all that the search tools do.
    fn parent_can_give(&self, name: &str) -> bool {
        let is_implied = match name {
            GIT_TOOL => self.parent_has("read"),
            _ => SEARCH_TOOLS.contains(&name) && SHELLS.iter().any(|shell| self.parent_has(shell)),
        };
        (is_implied || self.parent_has(name)) && !self.parent.excluded_tools.iter().any(|tool| fits(tool, name))
    }

    fn inherited(&self) -> Vec<String> {
        let tools = self.parent_tools.iter().chain(&self.parent.indirect_tools);
        let is_loaded = |name: &&String| self.may_exist(name) && (self.has_mcp || !name.starts_with("mcp__*"));
        tools.filter(is_loaded).cloned().collect()
    }
}

fn note(notes: &mut Vec<String>, left_out: &[String], why: &str) {
    if !left_out.is_empty() {
        notes.push(format!("Left out {}: {why}.", text::choices(left_out)));
    }
}

pub fn choose(policy: &ToolPolicy, supply: &Supply, notes: &mut Vec<String>) -> Tools {
    let unknown = unknown_restrictions(policy, supply);
    if !unknown.is_empty() && !policy.read_only {
        notes.push(format!(
            "It can only read: it restricts {}, which is no tool here, and may mean the shell or editing. \
             Use Pi's names, such as bash, edit and write.",
            text::one_line(&text::choices(unknown), 200)
        ));
        return choose(&ToolPolicy { read_only: true, ..policy.clone() }, supply, notes);
    }
    let mut active = wanted(policy, supply, notes);
    let mut denied = forbid(policy, supply, active.as_deref(), notes);
    if supply.only_narrow || supply.inherits_extensions {
        denied.extend(supply.parent.excluded_tools.iter().cloned());
        if active.is_none() {
            let lacking =
                ["read", "bash", "powershell", "edit", "write"].into_iter().filter(|name| !supply.parent_has(name));
            denied.extend(lacking.map(str::to_owned));
        }
    }
    if let Some(tools) = &mut active {
        let mut seen = BTreeSet::new();
        tools.retain(|name| {
            let writes = policy.read_only && !READ_ONLY_TOOLS.contains(&name.as_str());
            !writes && !denied.iter().any(|pattern| fits(pattern, name)) && seen.insert(name.clone())
        });
    }
    let call_rules = CallRules { asked: asked(policy, active.as_deref()), ..policy.call_rules.clone() };
    Tools { active, denied, call_rules }
}

/// The names in rules that would hold nothing back, though they may be another program's words for a tool of Pi's.
fn unknown_restrictions<'a>(policy: &'a ToolPolicy, supply: &Supply) -> BTreeSet<&'a String> {
    let names_all_tools = has_general_rule(policy, Permission::Deny)
        || policy.named.as_ref().is_some_and(|named| !named.iter().any(|name| name == "*"));
    let is_moot = |rule: &Rule| names_all_tools && rule.verdict == Permission::Deny && !rule.is_partial;
    let rules = policy.rules.iter().filter(|rule| rule.verdict != Permission::Allow && !is_moot(rule));
    let named: Vec<_> = policy.named.iter().flatten().flat_map(|name| granted_by(name)).collect();
    let is_known = |written: &str| {
        let at_hand = supply.parent_tools.iter().chain(&supply.parent.indirect_tools).chain(&named);
        let at_hand: Vec<_> = at_hand.filter(|tool| !tool.starts_with("mcp__*") && *tool != "*").collect();
        let exists = |name: &String| BUILT_IN.contains(&name.as_str()) || at_hand.iter().any(|tool| fits(tool, name));
        // A pattern stands for the tools of a server or an extension.
        let is_external = written.contains('*') || granted_by(written).iter().any(|name| is_mcp(name));
        is_external || is_for_other_job(written) || restricted_by(written).iter().any(exists)
    };
    let written = rules.map(|rule| &rule.tool).chain(&policy.guarded_by_hooks);
    written.filter(|name| !supply.has_own_extensions && !is_known(name)).collect()
}

/// The tools that a rule of their own lets through whole.
fn excepted(policy: &ToolPolicy, strictest: Permission) -> Vec<String> {
    let rules = policy.rules.iter().filter(|rule| rule.verdict <= strictest && !rule.is_partial && rule.tool != "*");
    rules.flat_map(|rule| granted_by(&rule.tool)).collect()
}

fn has_general_rule(policy: &ToolPolicy, verdict: Permission) -> bool {
    policy.rules.iter().any(|rule| rule.tool == "*" && rule.verdict == verdict)
}

fn wanted(policy: &ToolPolicy, supply: &Supply, notes: &mut Vec<String>) -> Option<Vec<String>> {
    if has_general_rule(policy, Permission::Deny) {
        let permitted = excepted(policy, Permission::Ask);
        let mut tools = translate(policy.named.as_ref().unwrap_or(&permitted), supply, notes);
        tools.retain(|name| permitted.iter().any(|pattern| fits(pattern, name)));
        return Some(tools);
    }
    match &policy.named {
        Some(named) => Some(translate(named, supply, notes)),
        None if policy.read_only => {
            let readers = ["read"].into_iter().chain(SEARCH_TOOLS);
            Some(readers.filter(|name| supply.parent_can_give(name)).map(str::to_owned).collect())
        }
        None if supply.has_own_extensions => None,
        None => Some(supply.inherited()),
    }
}

fn translate(named: &[String], supply: &Supply, notes: &mut Vec<String>) -> Vec<String> {
    let (mut tools, mut partial, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    for written in named {
        let names = match written.as_str() {
            "*" => supply.parent_tools.iter().filter(|name| BUILT_IN.contains(&name.as_str())).cloned().collect(),
            // An extension's tool may have one of the names that are otherwise translated.
            _ if supply.has_extensions() && supply.parent_tools.contains(written) => vec![written.clone()],
            _ => granted_by(written),
        };
        if written.contains('(') {
            partial.push(written.clone());
        } else if !names.iter().all(|name| supply.may_exist(name)) {
            missing.push(written.clone());
        } else {
            let may_be_own =
                supply.has_own_extensions && supply.may_exist(written) && *written == written.to_lowercase();
            tools.extend(names);
            if may_be_own && written != "*" {
                tools.push(written.clone());
            }
        }
    }
    note(notes, &partial, "a tool cannot be limited to some of its uses");
    note(notes, &missing, "the agent has no such tool");
    let beyond: Vec<_> = tools.extract_if(.., |name| supply.only_narrow && !supply.parent_can_give(name)).collect();
    note(notes, &beyond, "only your own templates can add a tool that the parent lacks");
    // Unless a server is set to declare its tools, they have to be searched for.
    let has = |tool: &str| tools.iter().any(|name| name == tool);
    if supply.has_mcp && tools.iter().any(|name| is_mcp(name)) && !has("codemode") && !has("tool_search") {
        tools.push("tool_search".into());
    }
    tools
}

/// A rule against reading some paths is also for the other tools that print a file.
fn covered_by(rule: &Rule) -> Vec<String> {
    let mut names = restricted_by(&rule.tool);
    if rule.is_partial && names == ["read"] {
        names.extend(["grep", GIT_TOOL].map(String::from));
    }
    names
}

/// A rule that cannot be enforced takes the whole tool away, with a note.
fn forbid(policy: &ToolPolicy, supply: &Supply, active: Option<&[String]>, notes: &mut Vec<String>) -> Vec<String> {
    let (mut denied, mut partial, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    for rule in policy.rules.iter().filter(|rule| rule.verdict == Permission::Deny && rule.tool != "*") {
        let names = covered_by(rule);
        let is_elsewhere = ["skill", "ask_parent"].iter().any(|name| rule.tool.eq_ignore_ascii_case(name));
        if !is_elsewhere
            && !policy.read_only
            && !names.iter().any(|name| supply.may_exist(name))
            && !unknown.contains(&rule.tool)
        {
            unknown.push(rule.tool.clone());
        }
        if rule.is_partial || deletes_files(&rule.tool) { &mut partial } else { &mut denied }.extend(names);
    }
    if !unknown.is_empty() {
        notes.push(format!("Forbidding {} does nothing: the agent has no such tool.", text::choices(unknown)));
    }
    let guarded = policy.guarded_by_hooks.iter().flat_map(|tool| restricted_by(tool)).collect();
    let shells =
        SHELLS.into_iter().filter(|_| policy.call_rules.outside == Permission::Deny).map(str::to_owned).collect();
    for (names, why) in [
        (partial, "a rule for some of a tool's uses cannot be enforced"),
        (guarded, "a hook guards it"),
        (shells, "a shell cannot be kept inside the working folder"),
    ] {
        let had = active.unwrap_or(supply.parent_tools).iter().filter(|tool| !denied.contains(tool));
        let lost: Vec<_> = had.filter(|tool| names.iter().any(|name| fits(name, tool))).cloned().collect();
        note(notes, &lost, why);
        denied.extend(names);
    }
    denied
}

fn asked(policy: &ToolPolicy, active: Option<&[String]>) -> Vec<String> {
    let rules = policy.rules.iter().filter(|rule| rule.verdict == Permission::Ask && rule.tool != "*");
    let mut asked: BTreeSet<_> = rules.flat_map(covered_by).collect();
    if policy.call_rules.outside == Permission::Ask {
        asked.extend(SHELLS.map(str::to_owned));
    }
    if has_general_rule(policy, Permission::Ask) {
        let allowed = excepted(policy, Permission::Allow);
        match active {
            Some(tools) => asked.extend(tools.iter().filter(|tool| !allowed.contains(tool)).cloned()),
            None => return vec!["*".into()],
        }
    }
    asked.into_iter().collect()
}
