use super::output::{self, BOLD, Format};
use crate::home::{Home, config::Config};
use crate::launch::catalog::Catalog;
use crate::launch::template::Source;
use crate::wording::text;
use anyhow::Result;
use serde_json::json;

pub fn run(home: &Home, format: Format) -> Result<()> {
    let config = Config::read(home)?;
    let Catalog { templates, warnings } = Catalog::read(home, &config, Some(&std::env::current_dir()?));
    // Which tools a template ends up with depends on the parent; this assumes Pi's default four.
    let parent = ["read", "bash", "edit", "write"].map(String::from);
    let mut listed = Vec::new();
    for template in &templates {
        let mut notes = template.notes.clone();
        let has_extensions = !template.extensions.as_ref().unwrap_or(&config.defaults.extensions).is_empty();
        let (tools, _) =
            template.tools.resolve(&parent, has_extensions, template.source == Source::Project, &mut notes);
        if format.json {
            listed.push(json!({
                "name": template.name,
                "description": template.description,
                "hint": template.hint,
                "model": template.model,
                "tools": tools,
                "source": template.file.to_string_lossy(),
                "project": template.source == Source::Project,
                "notes": notes,
            }));
            continue;
        }
        let scope = if template.source == Source::Project { " (applies if Pi trusts the project)" } else { "" };
        output::print(format!("{BOLD}{}{BOLD:#}  {}", template.name, text::one_line(&template.description, 200)))?;
        for line in [format!("{}{scope}", template.file.display())].iter().chain(&notes) {
            output::print(format!("  {}", text::plain(line)))?;
        }
    }
    if format.json {
        return output::print_json(&json!({ "templates": listed, "warnings": warnings }));
    }
    warnings.iter().for_each(|warning| output::complain(warning));
    match templates.is_empty() {
        true => output::print(format!("No templates. Put Markdown files in {}.", home.root().join("agents").display())),
        false => Ok(()),
    }
}
