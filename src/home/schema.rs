//! Keeps `config.schema.json` in step with the configuration.

#[test]
fn the_generated_schema_is_current() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(super::config::Config)).unwrap();
    crate::protocol::generated::assert_current("config.schema.json", &(schema + "\n"));
}
