//! Which model a name means, and whether it may be used. Pi's own resolver has read the name, in the parent.

use super::template::{Source, Template, check_thinking};
use crate::model::Spec;
use crate::protocol::{Caller, Env, ModelMeaning, SpawnOptions};
use crate::wording::text;
use anyhow::{Result, bail};

struct Model {
    provider: String,
    id: String,
    /// From a suffix such as `:low`.
    thinking: Option<String>,
    /// Pi also accepts an id that is not in its catalogue.
    is_listed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Chooser {
    User,
    /// A model, or a project's template: both must stay within the user's scope.
    Other,
}

#[derive(Debug)]
enum ModelRefusal {
    Unknown,
    Ambiguous,
    Loose(String),
    NoKey(String),
    OutOfScope,
}

fn look_up(name: &str, caller: &Caller, chooser: Chooser) -> Result<Model, ModelRefusal> {
    let (model, has_key) = match caller.model_meanings.get(name).cloned() {
        Some(ModelMeaning::Model { provider, id, thinking, is_listed, has_key }) => {
            (Model { provider, id, thinking, is_listed }, has_key)
        }
        Some(ModelMeaning::Ambiguous) => return Err(ModelRefusal::Ambiguous),
        Some(ModelMeaning::Unknown) => return Err(ModelRefusal::Unknown),
        // The parent was not asked about this name, so only an exact one can be trusted.
        None => {
            let exact = name.split_once('/').filter(|_| caller.models.iter().any(|known| known == name));
            let (provider, id) = exact.ok_or(ModelRefusal::Unknown)?;
            (Model { provider: provider.into(), id: id.into(), thinking: None, is_listed: true }, true)
        }
    };
    let written = name.to_lowercase();
    let without_level = model.thinking.as_ref().and_then(|level| written.strip_suffix(&format!(":{level}")));
    let is_exact = without_level.unwrap_or(&written) == model.id.to_lowercase();
    let names_provider = written.starts_with(&format!("{}/", model.provider.to_lowercase()));
    let full_name = format!("{}/{}", model.provider, model.id);
    if !is_exact && !names_provider && model.provider != caller.provider {
        return Err(ModelRefusal::Loose(full_name));
    }
    if !has_key {
        return Err(ModelRefusal::NoKey(model.provider));
    }
    let is_parents = model.provider == caller.provider && model.id == caller.model;
    if caller.has_model_scope && chooser == Chooser::Other && !is_parents && !caller.models.contains(&full_name) {
        return Err(ModelRefusal::OutOfScope);
    }
    Ok(model)
}

impl ModelRefusal {
    fn reason(&self) -> String {
        match self {
            ModelRefusal::Unknown => "Pi knows no such model".into(),
            ModelRefusal::Ambiguous => "several providers have it".into(),
            ModelRefusal::Loose(model) => format!("it only resembles {model}, of another provider"),
            ModelRefusal::NoKey(provider) => format!("there are no credentials for {provider}"),
            ModelRefusal::OutOfScope => "it is outside the user's model scope".into(),
        }
    }

    fn with_choices(&self, name: &str, origin: &str, caller: &Caller) -> String {
        let mut models = caller.models.clone();
        let wanted = name.rsplit('/').next().unwrap_or(name);
        models.sort_by_key(|known| (!known.contains(wanted), !known.starts_with(&format!("{}/", caller.provider))));
        let (name, reason, choices) = (text::one_line(name, 200), self.reason(), text::choices(models));
        format!("There is no usable model \"{name}\"{origin}: {reason}. Name no model, or use one of: {choices}.")
    }
}

/// The error offers only models that would be accepted.
fn resolve(name: &str, caller: &Caller, chooser: Chooser) -> Result<Model> {
    look_up(name, caller, chooser).or_else(|refusal| bail!(refusal.with_choices(name, "", caller)))
}

fn of_template(template: &Template, caller: &Caller, notes: &mut Vec<String>) -> Result<Option<Model>> {
    let Some(name) = &template.model else { return Ok(None) };
    let chooser = if template.source == Source::User { Chooser::User } else { Chooser::Other };
    match look_up(name, caller, chooser) {
        Ok(model) => Ok(Some(model)),
        Err(refusal) if name.contains('/') || !caller.model_meanings.contains_key(name) => {
            bail!(refusal.with_choices(name, &format!(", which {} names", template.file.display()), caller))
        }
        // Other tools' templates have names such as `sonnet`, which mean nothing with many providers.
        Err(refusal) => {
            let (name, reason) = (text::one_line(name, 80), refusal.reason());
            notes.push(format!("\"{name}\" cannot be used ({reason}), so it inherits the parent's model."));
            Ok(None)
        }
    }
}

/// The call's choices win over the template's, and a level that is given by itself over one after a model's name.
pub fn fill(
    spec: &mut Spec,
    template: &Template,
    options: &SpawnOptions,
    caller: &Caller,
    notes: &mut Vec<String>,
) -> Result<()> {
    let model = match &options.model {
        Some(name) => Some(resolve(name, caller, Chooser::Other)?),
        None => of_template(template, caller, notes)?,
    };
    let suffix = model.as_ref().and_then(|model| model.thinking.clone());
    let called_suffix = suffix.clone().filter(|_| options.model.is_some());
    if let Some(level) = options.thinking.clone().or(called_suffix).or(template.thinking.clone()).or(suffix) {
        check_thinking(&level)?;
        spec.thinking = level;
    }
    if let Some(model) = model {
        adopt(spec, model, notes);
    }
    note_access(spec, caller);
    Ok(())
}

/// Gives an existing agent another model for its next run.
pub fn switch(spec: &mut Spec, name: &str, caller: &Caller, chooser: Chooser, notes: &mut Vec<String>) -> Result<()> {
    let model = resolve(name, caller, chooser)?;
    if let Some(level) = &model.thinking {
        spec.thinking.clone_from(level);
    }
    adopt(spec, model, notes);
    note_access(spec, caller);
    Ok(())
}

fn adopt(spec: &mut Spec, model: Model, notes: &mut Vec<String>) {
    if !model.is_listed {
        notes.push(format!("Pi does not list {} for {}, and sends that id as it is.", model.id, model.provider));
    }
    (spec.provider, spec.model) = (model.provider, model.id);
}

/// Records how the parent reaches the agent's model.
pub fn note_access(spec: &mut Spec, caller: &Caller) {
    note_route(spec, &caller.runtime.env);
    spec.model_hint = caller.transient_keys.contains(&spec.provider).then(|| {
        format!(
            "The parent's key for {} came from --api-key, which is never passed to a child. \
             Save the key with /login, or set the provider's environment variable.",
            spec.provider
        )
    });
}

pub fn note_route(spec: &mut Spec, parents_env: &Env) {
    spec.routes = parents_env.routes().without_data();
}
