//! All the templates that apply in one folder.

use super::template::{Source, Template};
use crate::home::config::Config;
use crate::home::{Home, read_text};
use crate::wording::text;
use anyhow::{Context, Result, anyhow, bail};
use std::path::{Path, PathBuf};

/// The list is paid for in every request.
const DESCRIPTION_BYTES: usize = 200;
const HINT_BYTES: usize = 120;
const LIST_BYTES: usize = 4000;

const BUILT_IN: [&str; 3] =
    [include_str!("built_in/worker.md"), include_str!("built_in/explore.md"), include_str!("built_in/reviewer.md")];

#[derive(Default)]
pub struct Catalog {
    pub templates: Vec<Template>,
    pub warnings: Vec<String>,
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
            catalog.add_folder(&project.join(".pi/agents"), config, Some(project));
        }
        if config.has_built_in_templates() {
            for text in BUILT_IN {
                let template =
                    Template::parse(Path::new(""), text).ok().flatten().expect("built-in templates are valid");
                catalog.add(Template { source: Source::BuiltIn, ..template });
            }
        }
        catalog
    }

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
            match file.and_then(read_template) {
                Ok(Some(template)) if project.is_some() => self.add(narrowed(template, config)),
                Ok(Some(template)) => self.add(template),
                Ok(None) => {}
                Err(error) => self.warnings.push(text::one_line(&format!("Skipped the template {error:#}."), 600)),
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
            None => self.templates.push(template),
        }
    }

    pub fn find(&self, name: &str) -> Result<&Template> {
        self.templates.iter().find(|template| template.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names = text::choices(self.templates.iter().map(|template| &template.name));
            let skipped = text::clip(&self.warnings.join("\n"), 2000);
            anyhow!("There is no template \"{name}\". Omit agent_type, or use one of: {names}.\n{skipped}")
        })
    }

    /// For the description of `spawn_agent`.
    pub fn list(&self) -> String {
        let mut list = String::new();
        for (index, template) in self.templates.iter().enumerate() {
            let mut entry = format!("\n- {}", template.name);
            if !template.description.is_empty() {
                entry += &format!(": {}", text::one_line(&template.description, DESCRIPTION_BYTES));
            }
            if !template.hint.is_empty() {
                entry += &format!(" Hint: {}", text::one_line(&template.hint, HINT_BYTES));
            }
            if list.len() + entry.len() > LIST_BYTES {
                let rest = &self.templates[index..];
                let names = text::clip(&text::choices(rest.iter().map(|template| &template.name)), 600);
                return format!("{list}\n- {} more: {names}", rest.len());
            }
            list += &entry;
        }
        list
    }
}

fn read_template(file: PathBuf) -> Result<Option<Template>> {
    if !file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) || !file.is_file() {
        return Ok(None);
    }
    Template::parse(&file, &read_text(&file)?).with_context(|| file.display().to_string())
}

/// Pi trusts a clone that holds only `.pi/agents/` without asking, so such a template must not gain anything.
fn narrowed(mut template: Template, config: &Config) -> Template {
    let mut ignored = Vec::new();
    ignored.extend(template.extensions.take().map(|_| "extensions"));
    ignored.extend(template.launcher.take().map(|_| "launcher"));
    ignored.extend(template.setup.take().map(|_| "setup"));
    ignored.extend(template.check.take().map(|_| "check"));
    let configured = config.run_limits(Default::default());
    for (key, wish, limit) in [
        ("wallClockSeconds", &mut template.limits.wall_clock_seconds, configured.wall_clock_seconds),
        ("inactivitySeconds", &mut template.limits.inactivity_seconds, configured.inactivity_seconds),
        ("costUsd", &mut template.limits.cost_usd, configured.cost_usd),
    ] {
        ignored.extend(wish.take_if(|wish| limit > 0.0 && (*wish == 0.0 || *wish > limit)).map(|_| key));
    }
    if template.limits.turns.take_if(|wish| configured.turns > 0 && !(1..=configured.turns).contains(wish)).is_some() {
        ignored.push("turns");
    }
    if !ignored.is_empty() {
        template.notes.push(format!("Ignored {}: a project's template can only narrow.", ignored.join(", ")));
    }
    Template { source: Source::Project, ..template }
}
