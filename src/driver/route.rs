//! Gives a child its parent's way to the model. `extension/child/route.ts` follows it.

use super::Launch;
use crate::model::{LLAMA, Route};
use crate::protocol::ROUTE_VARIABLE;
use serde_json::json;

/// Windows has 32 KiB for a variable.
const MAX_VARIABLE_BYTES: usize = 24 * 1024;

impl Launch {
    /// The parent's as it is now. Without a parent, as for a resume from a shell, the one that was stored.
    pub(super) fn route(&self) -> Option<Route> {
        let routes = self.env.routes().or(self.spec.routes.clone());
        routes.for_model(&self.spec.provider, &self.spec.model, self.taken_over.is_some())
    }

    pub(super) fn route_needs_code(&self) -> bool {
        self.spec.provider == LLAMA || self.route().is_some_and(|route| route.needs_code())
    }

    pub(super) fn add_route(&self, command: &mut tokio::process::Command) {
        let is_fresh = self.spec.fork.is_none();
        if is_fresh && self.spec.provider == LLAMA {
            command.args(["--extension", &format!("builtin:{LLAMA}")]);
        }
        let Some(route) = self.route() else { return };
        let mut route = self.fit_into_variable(route);
        let borrows_code = is_fresh && route.needs_code();
        route.extensions.retain(|file| borrows_code && !self.spec.loads_extension(file));
        command.args(self.own_extension("route.ts")).env(ROUTE_VARIABLE, json!(route).to_string());
    }

    /// A gateway may list hundreds of models.
    fn fit_into_variable(&self, mut route: Route) -> Route {
        let fits = |route: &Route| json!(route).to_string().len() <= MAX_VARIABLE_BYTES;
        if !fits(&route) && route.virtual_model.is_none() && self.taken_over.is_none() {
            let lists = route.providers.values_mut().filter_map(|one| one.data.get_mut("models")?.as_array_mut());
            lists.for_each(|models| models.retain(|model| model["id"] == self.spec.model));
        }
        if !fits(&route) {
            // The child then takes it from the extensions' code.
            route.providers.values_mut().for_each(|provider| provider.data.clear());
        }
        route
    }
}
