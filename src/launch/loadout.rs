//! What a fresh agent loads: what it inherits, with what its template or the defaults name.

use super::resources::{find_extension, find_skill, goes_by};
use super::template::{Source, Template};
use super::tool_names::is_mcp;
use super::tools::{self, Supply};
use crate::home::Home;
use crate::home::config::{Config, Part};
use crate::model::{MCP, ParentSetup, Spec};
use crate::protocol::Caller;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub struct Loadout<'a> {
    pub home: &'a Home,
    pub config: &'a Config,
    pub template: &'a Template,
    pub caller: &'a Caller,
    pub parent: &'a ParentSetup,
}

fn inherits(template: &Template, config: &Config, part: Part) -> bool {
    let by_default = config.defaults.inherit.includes(part);
    // The user's defaults may be a guard, which only the user may drop.
    if part == Part::Extensions && by_default && template.source != Source::User {
        return true;
    }
    template.loading.inherit.get(&part).copied().unwrap_or(by_default)
}

/// The extensions that are named for the agent, each with the folder against which it resolves.
fn named_extensions<'a>(template: &'a Template, config: &'a Config) -> Vec<(&'a String, &'a Path)> {
    let mut named = own_or_default(&template.loading.extensions, template, &config.defaults.extensions, config);
    named.extend(template.loading.added_extensions.iter().map(|name| (name, template.base())));
    named
}

/// For a listing, which knows no parent: the tools under one that has Pi's default four.
pub fn tools_under_default_parent(
    template: &Template,
    config: &Config,
    notes: &mut Vec<String>,
) -> Option<Vec<String>> {
    let supply = Supply {
        parent_tools: &["read", "bash", "edit", "write"].map(String::from),
        parent: &ParentSetup::default(),
        has_own_extensions: !named_extensions(template, config).is_empty(),
        inherits_extensions: inherits(template, config, Part::Extensions),
        has_mcp: inherits(template, config, Part::Mcp),
        only_narrow: template.source != Source::User,
    };
    tools::choose(&template.tools, &supply, notes).active
}

fn own_or_default<'a>(
    own: &'a Option<Vec<String>>,
    template: &'a Template,
    default: &'a [String],
    config: &'a Config,
) -> Vec<(&'a String, &'a Path)> {
    let (names, base) = own.as_deref().map_or((default, config.base()), |own| (own, template.base()));
    names.iter().map(|name| (name, base)).collect()
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Loadout<'_> {
    fn inherits(&self, part: Part) -> bool {
        inherits(self.template, self.config, part)
    }

    pub fn fill(&self, spec: &mut Spec, called_skills: &[String], notes: &mut Vec<String>) -> Result<()> {
        let loading = &self.template.loading;
        let inherits_context = self.inherits(Part::Context) && self.parent.has_context_files;
        spec.context_files = loading.context_files.unwrap_or(self.config.defaults.context_files || inherits_context);
        spec.omits_global_context = loading.omits_global_context;
        spec.skills = self.skills(called_skills)?;

        let is_wanted = |path: &String| !loading.excluded_extensions.iter().any(|name| goes_by(path, name));
        let inherits_extensions = self.inherits(Part::Extensions) && !self.parent.extensions.is_empty();
        if inherits_extensions {
            spec.extensions = self.parent.extensions.iter().filter(|path| is_wanted(path)).cloned().collect();
            spec.extension_flags.clone_from(&self.parent.extension_flags);
        }
        let inherited = spec.extensions.len();
        for (name, base) in named_extensions(self.template, self.config) {
            let path = self.extension(name, base)?;
            if is_wanted(&path) {
                push_new(&mut spec.extensions, path);
            }
        }
        let has_own_extensions = spec.extensions.len() > inherited;
        let names_mcp = spec.extensions.extract_if(.., |path| path == MCP).count() > 0;
        let has_mcp = names_mcp || self.inherits(Part::Mcp) && self.parent.has_mcp && is_wanted(&MCP.to_owned());

        let supply = Supply {
            parent_tools: &self.caller.tools,
            parent: self.parent,
            has_own_extensions,
            inherits_extensions,
            has_mcp,
            only_narrow: self.template.source != Source::User,
        };
        let tools = tools::choose(&self.template.tools, &supply, notes);
        (spec.tools, spec.denied_tools, spec.call_rules) = (tools.active, tools.denied, tools.call_rules);
        add_built_in_extensions(spec, has_mcp);
        Ok(())
    }

    fn extension(&self, name: &str, base: &Path) -> Result<String> {
        find_extension(name, base, self.home, &self.caller.cwd, self.caller.trust).or_else(|error| {
            let loaded =
                self.parent.extensions.iter().map(String::as_str).chain([MCP]).find(|path| goes_by(path, name));
            loaded.map(str::to_owned).ok_or(error)
        })
    }

    fn skills(&self, called: &[String]) -> Result<Vec<PathBuf>> {
        let (template, caller) = (self.template, self.caller);
        if template.tools.forbids("skill") {
            return Ok(Vec::new());
        }
        let mut skills = Vec::new();
        let named = own_or_default(&template.loading.skills, template, &self.config.defaults.skills, self.config);
        for (name, base) in named.into_iter().chain(called.iter().map(|name| (name, &*caller.cwd))) {
            push_new(&mut skills, find_skill(name, base, self.home, caller)?);
        }
        if self.inherits(Part::Skills) {
            caller.skills.values().for_each(|skill| push_new(&mut skills, skill.clone()));
        }
        Ok(skills)
    }
}

/// Those that its tools need. No server is started for an agent that could not call it.
fn add_built_in_extensions(spec: &mut Spec, has_mcp: bool) {
    let lists = |tool: &str| spec.tools.as_ref().map_or(has_mcp, |tools| tools.iter().any(|name| name == tool));
    let (scripts, searches) = (lists("codemode"), lists("tool_search"));
    let calls_mcp = scripts || searches || spec.tools.iter().flatten().any(|name| is_mcp(name));
    for (is_needed, extension) in
        [(scripts, "builtin:codemode"), (searches, "builtin:tool-search"), (has_mcp && calls_mcp, MCP)]
    {
        if is_needed {
            push_new(&mut spec.extensions, extension.to_owned());
        }
    }
}
