use super::output::{self, BOLD, Format};
use crate::home::{Home, config::Config};
use crate::launch::catalog::{Catalog, source_text};
use crate::launch::template::{Availability, Source, Template};
use crate::launch::{loadout, search};
use crate::wording::text;
use anyhow::{Result, bail};
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    /// List only those with such words in their name or description, best first
    words: Vec<String>,
    /// Print a template's file, to copy and change
    #[arg(long, value_name = "NAME", conflicts_with_all = ["words", "json"])]
    print: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(home: &Home, args: Args) -> Result<()> {
    let config = Config::read(home)?;
    let catalog = Catalog::read(home, &config, Some(&std::env::current_dir()?));
    if let Some(name) = &args.print {
        return print_file(&catalog, name);
    }
    let all: Vec<_> = catalog.templates.iter().collect();
    let shown = if args.words.is_empty() { all } else { search::rank(&all, &args.words.join(" ")) };
    if args.format.json {
        let listed: Vec<_> = shown.iter().map(|template| as_json(template, &config)).collect();
        return output::print_json(&json!({ "templates": listed, "warnings": catalog.warnings }));
    }
    for template in &shown {
        output::print(format!("{BOLD}{}{BOLD:#}  {}", template.name, text::one_line(&template.description, 200)))?;
        let origin = match template.source {
            Source::User => template.file.display().to_string(),
            Source::Project => format!("{} (applies if Pi trusts the project)", template.file.display()),
            Source::BuiltIn => format!("built in; `offshoot templates --print {}` shows it", template.name),
        };
        for line in [origin].iter().chain(&describe(template, &config).1) {
            output::print(format!("  {}", text::plain(line)))?;
        }
    }
    catalog.warnings.iter().for_each(|warning| output::complain(warning));
    if catalog.templates.is_empty() {
        output::print(format!("No templates. Put Markdown files in {}.", home.root().join("agents").display()))?;
    } else if shown.is_empty() {
        output::print("No template has such words.")?;
    }
    Ok(())
}

fn print_file(catalog: &Catalog, name: &str) -> Result<()> {
    if let Some(template) = catalog.get(name) {
        return output::print(text::plain(source_text(template)?.trim_end()));
    }
    let nearest = search::rank(&catalog.templates.iter().collect::<Vec<_>>(), name);
    match nearest.first() {
        Some(nearest) => bail!("There is no template \"{name}\". Did you mean {}?", nearest.name),
        None => bail!("There is no template \"{name}\". `offshoot templates` lists them."),
    }
}

/// Its tools, and the notes on it.
fn describe(template: &Template, config: &Config) -> (Option<Vec<String>>, Vec<String>) {
    let mut notes = template.notes.clone();
    match template.availability {
        Availability::Listed => {}
        Availability::Unlisted => notes.push("The model is not told of it.".into()),
        Availability::NotForModels(line) => notes.push(format!("The model cannot use it: it says {line}.")),
        Availability::Off(line) => notes.push(format!("Turned off: it says {line}.")),
    }
    (loadout::tools_under_default_parent(template, config, &mut notes), notes)
}

fn as_json(template: &Template, config: &Config) -> serde_json::Value {
    let (tools, notes) = describe(template, config);
    let is_built_in = template.source == Source::BuiltIn;
    json!({
        "name": template.name,
        "description": template.description,
        "hint": template.hint,
        "model": template.model,
        "tools": tools,
        "source": if is_built_in { "built-in".into() } else { template.file.to_string_lossy() },
        "project": template.source == Source::Project,
        "builtIn": is_built_in,
        "notes": notes,
    })
}
