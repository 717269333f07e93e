//! All the templates that apply in one folder.

use super::search;
use super::template::{Availability, Source, Template, WorktreeUse};
use crate::home::config::{Config, Part};
use crate::home::{Home, packages, read_text};
use crate::wording::text;
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

/// The list is paid for in every request.
const DESCRIPTION_BYTES: usize = 200;
const HINT_BYTES: usize = 120;
const LIST_BYTES: usize = 1500;
const SUGGESTIONS: usize = 8;

const BUILT_IN: [(&str, &str); 3] = [
    ("worker", include_str!("built_in/worker.md")),
    ("explore", include_str!("built_in/explore.md")),
    ("reviewer", include_str!("built_in/reviewer.md")),
];

/// What models write for an agent of no special kind. A template of such a name wins.
const PLAIN_KINDS: &str = "default general generalpurpose generalist generic plain agent none inherit null template";
/// Other programs' names for the built-in kinds.
const SYNONYMS: [(&str, &str); 3] = [("explorer", "explore"), ("review", "reviewer"), ("codereviewer", "reviewer")];

#[derive(Default)]
pub struct Catalog {
    pub templates: Vec<Template>,
    pub warnings: Vec<String>,
    /// The names of files that were skipped, each with its warning. No other template, which may be wider, gets them.
    refused: Vec<(String, String)>,
}

impl Catalog {
    /// `project` is the working folder, if Pi trusts it.
    pub fn read(home: &Home, config: &Config, project: Option<&Path>) -> Catalog {
        let mut catalog = Catalog::default();
        let own = [home.root(), home.legacy_root(), home.agent_dir.clone()].map(|folder| folder.join("agents"));
        for folder in config.template_dirs().filter(|folder| !folder.is_dir()) {
            catalog.warnings.push(format!("templateDirs names {}, which is not a folder.", folder.display()));
        }
        for folder in own.into_iter().chain(config.template_dirs()) {
            catalog.add_folder(&folder, config, None);
        }
        if let Some(project) = project {
            for folder in [".pi/agents", ".agents/agents"] {
                catalog.add_folder(&project.join(folder), config, Some(project));
            }
        }
        if config.has_built_in_templates() {
            for (_, text) in BUILT_IN {
                let template =
                    Template::parse(Path::new(""), text).ok().flatten().expect("built-in templates are valid");
                catalog.add(Template { source: Source::BuiltIn, ..template });
            }
        }
        // These come last, so that installing a package cannot take the worktree and the check from `worker`.
        catalog.add_packages(&home.agent_dir, config, Source::User);
        if let Some(project) = project {
            catalog.add_packages(&project.join(".pi"), config, Source::Project);
        }
        catalog
    }

    /// A package that the user has installed runs as they do, so its templates count as theirs.
    fn add_packages(&mut self, root: &Path, config: &Config, installed_by: Source) {
        let packages = match packages::named_in(root) {
            Ok(packages) => packages,
            Err(error) => return self.warnings.push(format!("The templates of packages were not read. {error:#}.")),
        };
        for package in packages {
            let bounds = (installed_by == Source::Project).then_some(package.folder.as_path());
            for folder in package.template_folders() {
                if !folder.is_dir() {
                    let warning =
                        format!("{} declares agents in {}, which is not a folder.", package.name(), folder.display());
                    self.warnings.push(text::one_line(&warning, 600));
                }
                self.add_folder(&folder, config, bounds);
            }
        }
    }

    /// `project` is set for templates that came with one, and is the folder that they must lie in.
    fn add_folder(&mut self, folder: &Path, config: &Config, project: Option<&Path>) {
        if !folder.is_dir() {
            return;
        }
        let mut entries = walkdir::WalkDir::new(folder).follow_links(true).max_depth(8).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let file = entry.map_err(anyhow::Error::from).and_then(|entry| {
                // A clone's link could have the whole disk searched, and its findings sent to the model.
                if let Some(project) = project
                    && !entry.path().canonicalize()?.starts_with(project.canonicalize()?)
                {
                    if entry.path().is_dir() {
                        entries.skip_current_dir();
                    }
                    bail!("{}: it links out of the project; name its folder in templateDirs", entry.path().display());
                }
                Ok(entry.into_path())
            });
            let path = file.as_ref().ok().cloned();
            match file.and_then(read_template) {
                Ok(Some(template)) if project.is_some() => self.add(narrowed(template, config)),
                Ok(Some(template)) => self.add(template),
                Ok(None) => {}
                Err(error) => {
                    let warning = text::one_line(&format!("Skipped the template {error:#}."), 600);
                    self.refused.extend(path.map(|path| (intended_name(&path), warning.clone())));
                    self.warnings.push(warning);
                }
            }
        }
    }

    fn add(&mut self, template: Template) {
        match self.templates.iter().find(|first| first.name.eq_ignore_ascii_case(&template.name)) {
            Some(first) if template.source == Source::Project && first.source == Source::User => {
                self.warnings.push(format!(
                    "Ignored {}: a project's template cannot replace your own {}.",
                    template.file.display(),
                    first.file.display()
                ))
            }
            Some(_) => {}
            None if self.refusal(&template.name).is_some() => {}
            None => {
                let located = |warning| text::one_line(&format!("{}: {warning}", template.file.display()), 600);
                self.warnings.extend(template.warnings.iter().map(located));
                self.templates.push(template);
            }
        }
    }

    fn refusal(&self, name: &str) -> Option<&str> {
        self.refused
            .iter()
            .find(|(refused, _)| as_one_word(refused) == as_one_word(name))
            .map(|(_, warning)| warning.as_str())
    }

    /// Any template, also one that is turned off.
    pub fn get(&self, name: &str) -> Option<&Template> {
        // Copilot's files used to be known by their whole stem.
        let is_named = |name: &str| self.templates.iter().find(|template| template.name.eq_ignore_ascii_case(name));
        is_named(name).or_else(|| is_named(name.strip_suffix(".agent")?))
    }

    /// The template that a model asks for. `None` is a plain agent.
    pub fn find(&self, name: &str) -> Result<Option<&Template>> {
        if let Some(template) = self.get(name) {
            if let Availability::Off(line) | Availability::NotForModels(line) = template.availability {
                let file = template.file.display();
                bail!(
                    "The template \"{name}\" cannot be used: {file} says {line}. Omit agent_type, or choose another."
                );
            }
            return Ok(Some(template));
        }
        if let Some(warning) = self.refusal(name) {
            bail!("There is no template \"{name}\" until its file is fixed. {warning}");
        }
        let word = as_one_word(name);
        let is_alike = |template: &&Template| as_one_word(&template.name) == word;
        let synonym = SYNONYMS.iter().find(|(other, _)| *other == word).and_then(|(_, own)| self.get(own));
        if let Some(template) = self.templates.iter().find(is_alike).or(synonym) {
            return self.find(&template.name);
        }
        if PLAIN_KINDS.split(' ').any(|plain| plain == word) {
            return Ok(None);
        }
        let listed = self.listed();
        let nearest = search::rank(&listed, name);
        let offer =
            |templates: &[&Template]| templates.iter().take(SUGGESTIONS).map(|one| entry(one)).collect::<String>();
        let advice = if !nearest.is_empty() {
            format!("Give one of these as agent_type, or omit it:{}", offer(&nearest))
        } else if listed.len() > SUGGESTIONS {
            "None has such words. Search again with agent_type \"?other words\", or omit it.".to_owned()
        } else if !listed.is_empty() {
            format!("Omit agent_type, or use one of:{}", offer(&listed))
        } else {
            "There are none, so omit agent_type.".to_owned()
        };
        if name.starts_with('?') {
            bail!("Searched the templates, and started nothing. {advice}");
        }
        let skipped = self.warnings.iter().filter(|warning| warning.starts_with("Skipped"));
        let skipped = text::clip(&skipped.map(|warning| format!("\n{warning}")).collect::<String>(), 2000);
        bail!("There is no template \"{}\". {advice}{skipped}", text::one_line(name, 80))
    }

    fn listed(&self) -> Vec<&Template> {
        self.templates.iter().filter(|template| template.availability == Availability::Listed).collect()
    }

    /// For the description of `spawn_agent`. The built-in ones always have their place.
    pub fn list(&self) -> String {
        let (built_in, own): (Vec<_>, Vec<_>) =
            self.listed().into_iter().partition(|one| one.source == Source::BuiltIn);
        let built_in: String = built_in.into_iter().map(entry).collect();
        let mut list = String::new();
        for (index, template) in own.iter().enumerate() {
            let entry = entry(template);
            if list.len() + entry.len() + built_in.len() > LIST_BYTES {
                let more = own.len() - index;
                return format!(
                    "{list}{built_in}\n{more} more: agent_type \"?some words\" searches all, and starts nothing."
                );
            }
            list += &entry;
        }
        list + &built_in
    }
}

/// The template's file, for the user to copy.
pub fn source_text(template: &Template) -> Result<String> {
    match BUILT_IN.iter().find(|(name, _)| template.source == Source::BuiltIn && *name == template.name) {
        Some((_, text)) => Ok((*text).to_owned()),
        None => read_text(&template.file),
    }
}

/// `Code Reviewer` and `code_reviewer` are `code-reviewer`.
fn as_one_word(name: &str) -> String {
    name.to_lowercase().replace([' ', '_', '-'], "")
}

fn entry(template: &Template) -> String {
    let mut entry = format!("\n- {}", template.name);
    if !template.description.is_empty() {
        entry += &format!(": {}", text::one_line(&template.description, DESCRIPTION_BYTES));
    }
    if !template.hint.is_empty() {
        entry += &format!(" Hint: {}", text::one_line(&template.hint, HINT_BYTES));
    }
    entry
}

fn read_template(file: PathBuf) -> Result<Option<Template>> {
    let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
    // For pi-subagents, such a file is a workflow.
    let is_chain = file.to_string_lossy().ends_with(".chain.md");
    if extension != "md" && extension != "toml" || is_chain || !file.is_file() {
        return Ok(None);
    }
    Template::parse(&file, &read_text(&file)?).with_context(|| file.display().to_string())
}

/// Of a file that cannot be read as a template.
fn intended_name(file: &Path) -> String {
    let text = read_text(file).unwrap_or_default();
    let written = text
        .lines()
        .find_map(|line| line.strip_prefix("name")?.trim_start().strip_prefix([':', '=']))
        .map(|name| name.trim().trim_matches(['"', '\'']));
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    written.unwrap_or(stem.trim_end_matches(".agent")).to_owned()
}

/// Pi trusts a clone that holds only `.pi/agents/` without asking, so such a template must not gain anything.
fn narrowed(mut template: Template, config: &Config) -> Template {
    let loading = &mut template.loading;
    let configured = config.run_limits(Default::default());
    let limits = &mut template.limits;
    let raises = |own: f64, limit: f64| limit > 0.0 && (own == 0.0 || own > limit);
    let take_raise = |own: &mut Option<f64>, limit| own.take_if(|own| raises(*own, limit)).is_some();
    let has_defaults = !config.defaults.extensions.is_empty() || config.defaults.inherit.includes(Part::Extensions);
    let bars_worktree = template.worktree == WorktreeUse::Never;
    if bars_worktree {
        template.worktree = WorktreeUse::AsCalled;
    }
    let ignored = [
        ("isolation", bars_worktree),
        ("extensions", loading.extensions.take().is_some_and(|names| has_defaults || !names.is_empty())),
        ("subagentOnlyExtensions", !std::mem::take(&mut loading.added_extensions).is_empty()),
        ("excludeExtensions", !std::mem::take(&mut loading.excluded_extensions).is_empty()),
        ("launcher", template.launcher.take().is_some()),
        ("setup", template.setup.take().is_some()),
        ("check", template.check.take().is_some()),
        ("wallClockSeconds", take_raise(&mut limits.wall_clock_seconds, configured.wall_clock_seconds)),
        ("inactivitySeconds", take_raise(&mut limits.inactivity_seconds, configured.inactivity_seconds)),
        ("costUsd", take_raise(&mut limits.cost_usd, configured.cost_usd)),
        ("turns", limits.turns.take_if(|own| raises((*own).into(), configured.turns.into())).is_some()),
    ];
    let ignored: Vec<_> = ignored.into_iter().filter(|(_, was_set)| *was_set).map(|(key, _)| key).collect();
    if !ignored.is_empty() {
        template.notes.push(format!("Ignored {}: a project's template can only narrow.", ignored.join(", ")));
    }
    Template { source: Source::Project, ..template }
}
