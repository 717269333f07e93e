//! The way to a model, where the parent's extensions have had a hand in it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// Pi's own extension that supplies the provider of the same name.
pub const LLAMA: &str = "llama.cpp";

/// What extensions have registered for one provider.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ProviderRoute {
    /// All of the registration's. Those that `data` lacks must come from the extension's code.
    pub keys: Vec<String>,
    /// It may hold a key, so it is never stored or logged.
    #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
    pub data: BTreeMap<String, Value>,
    /// A whole provider as code, in place of a registration with keys.
    pub is_native: bool,
}

impl std::fmt::Debug for ProviderRoute {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("ProviderRoute").field("keys", &self.keys).finish_non_exhaustive()
    }
}

/// All of a parent's routes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Routes {
    providers: BTreeMap<String, ProviderRoute>,
    /// As `provider/id`.
    virtual_models: Vec<String>,
    extensions: Vec<String>,
}

/// What one model needs of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub providers: BTreeMap<String, ProviderRoute>,
    pub virtual_model: Option<String>,
    /// Where the code may be.
    pub extensions: Vec<String>,
}

impl Routes {
    /// `None` if a Pi without extensions gets there in the same way.
    pub fn for_model(mut self, provider: &str, model: &str, may_change_model: bool) -> Option<Route> {
        let virtual_model = self.virtual_models.into_iter().find(|name| *name == format!("{provider}/{model}"));
        // A virtual model may choose any provider.
        if virtual_model.is_none() && !may_change_model {
            self.providers.retain(|id, _| id == provider);
        }
        let route = Route { providers: self.providers, virtual_model, extensions: self.extensions };
        Some(route).filter(|route| route.virtual_model.is_some() || !route.providers.is_empty())
    }

    /// Fit to be stored. A child then takes all of it from the extensions' code.
    pub fn without_data(mut self) -> Routes {
        self.providers.values_mut().for_each(|provider| provider.data.clear());
        self
    }

    /// With those of `other` that these lack.
    pub fn or(mut self, mut other: Routes) -> Routes {
        other.providers.append(&mut self.providers);
        self.providers = other.providers;
        for (own, theirs) in
            [(&mut self.virtual_models, other.virtual_models), (&mut self.extensions, other.extensions)]
        {
            let lacking: Vec<_> = theirs.into_iter().filter(|name| !own.contains(name)).collect();
            own.extend(lacking);
        }
        self
    }
}

impl Route {
    pub fn needs_code(&self) -> bool {
        let is_partial = |provider: &ProviderRoute| provider.is_native || provider.data.len() < provider.keys.len();
        self.virtual_model.is_some() || self.providers.values().any(is_partial)
    }
}
