//! Keeps generated files in step with the Rust types. `UPDATE_GENERATED=1 cargo test generated` rewrites them.

use super::*;
use std::collections::BTreeMap;
use ts_rs::{Config, TS, TypeVisitor};

pub fn assert_current(file: &str, expected: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == expected;
    assert!(is_current, "{file} is stale: run UPDATE_GENERATED=1 cargo test generated");
}

/// The declarations of the types that it visits, and of all that those hold.
struct Declarations<'a>(&'a Config, BTreeMap<String, String>);

impl TypeVisitor for Declarations<'_> {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        let is_named = T::output_path().is_some();
        if !is_named || self.1.insert(T::ident(self.0), format!("export {}\n", T::decl(self.0))).is_none() {
            T::visit_dependencies(self);
            T::visit_generics(self);
        }
    }
}

#[test]
fn the_typescript_types_are_current() {
    let config = Config::new().with_large_int("number");
    let mut types = Declarations(&config, BTreeMap::new());
    types.visit::<(request::Request, Frame, Loaded, PaneRequest, Endpoint, ChildRole, ChildCommand)>();
    types.visit::<(crate::model::Routes, ElsewhereQuery, Elsewhere, Diff, LinesRequest)>();
    types.visit::<Proposal>();
    let entry =
        |(request, reply): (&str, String)| format!("  {}{}: {reply};\n", request[..1].to_lowercase(), &request[1..]);
    let replies: String = request::each_reply(&mut types, &config).into_iter().map(entry).collect();
    let parts = [
        "// Generated from src/protocol/ by `UPDATE_GENERATED=1 cargo test generated`. Internal.\n".to_owned(),
        format!("export const PROTOCOL_VERSION = {VERSION};"),
        format!("export const EQUIPMENT_VARIABLE = {EQUIPMENT_VARIABLE:?};"),
        format!("export const SCOPE_VARIABLE = {SCOPE_VARIABLE:?};"),
        format!("export const SCRIPT_VARIABLE = {SCRIPT_VARIABLE:?};"),
        format!("export const NEEDS_WRITABLE = {NEEDS_WRITABLE:?};"),
        format!("export const USE_A_TERMINAL = {USE_A_TERMINAL:?};"),
        format!("export const ASK_TOOL = {:?};", crate::model::ASK_TOOL),
        format!("export const GIT_TOOL = {:?};", crate::model::GIT_TOOL),
        format!("export const MESSAGE_HEADING = {:?};", crate::model::MESSAGE_HEADING),
        format!("export const ROUTE_VARIABLE = {ROUTE_VARIABLE:?};"),
        format!("export const FLAGS_VARIABLE = {FLAGS_VARIABLE:?};"),
        format!("export const ROUTES_VARIABLE = {ROUTES_VARIABLE:?};"),
        format!("export const LLAMA = {:?};", crate::model::LLAMA),
        format!("export const WORKER_LISTENING = {WORKER_LISTENING:?};\n"),
        format!("export interface Replies {{\n{replies}}}\n"),
    ];
    let lines: Vec<_> = parts.into_iter().chain(types.1.into_values()).collect();
    assert_current("extension/protocol.ts", &lines.join("\n"));
}
