//! The few fields of Pi's events and messages that Offshoot reads. The rest is forwarded untouched.

use crate::model::Usage;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A JSON string that may hold a lone surrogate, which JavaScript allows and `String` does not.
#[derive(Default)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        struct Lossy;
        impl de::Visitor<'_> for Lossy {
            type Value = Text;
            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a string")
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Lossy)
    }
}

/// A field whose type depends on the event or on an extension's whim. It is read only where it is expected.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    pub fn get<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    pub fn or_default<T: DeserializeOwned + Default>(self) -> T {
        self.get().unwrap_or_default()
    }

    pub fn text(self) -> String {
        self.or_default::<Text>().0
    }

    pub fn key(self, name: &str) -> Field<'a> {
        let object: Option<std::collections::BTreeMap<String, &RawValue>> = self.get();
        Field(object.and_then(|object| object.get(name).copied()))
    }

    pub fn parse(line: &'a str) -> Field<'a> {
        Field(serde_json::from_str(line).ok())
    }
}

/// An RPC event, or an entry of a session file.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, bound(deserialize = "'de: 'a"))]
pub struct Event<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: Field<'a>,
    pub message: Field<'a>,
    pub assistant_message_event: Field<'a>,
    pub tool_call_id: Field<'a>,
    pub tool_name: Field<'a>,
    pub args: Field<'a>,
    pub is_error: Field<'a>,
    pub result: Field<'a>,
    pub entry: Field<'a>,
    pub command: Field<'a>,
    pub success: Field<'a>,
    pub data: Field<'a>,
    pub error: Field<'a>,
    pub steering: Field<'a>,
    pub delay_ms: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub role: String,
    content: Field<'a>,
    usage: Field<'a>,
    pub timestamp: Field<'a>,
    pub stop_reason: Field<'a>,
    pub error_message: Field<'a>,
}

impl<'a> Message<'a> {
    fn blocks(&self, kind: &str) -> Vec<Field<'a>> {
        let blocks: Vec<Field> = self.content.get().unwrap_or_default();
        blocks.into_iter().filter(|block| block.key("type").text() == kind).collect()
    }

    pub fn text(&self) -> String {
        let parts: Vec<_> = self.blocks("text").iter().map(|block| block.key("text").text()).collect();
        if parts.is_empty() { self.content.text() } else { parts.join("\n") }
    }

    /// Its tool calls, each as `describe_call` puts it.
    pub fn calls(&self) -> Vec<String> {
        self.blocks("toolCall")
            .iter()
            .map(|call| describe_call(&call.key("name").text(), call.key("arguments")))
            .collect()
    }

    pub fn usage(&self) -> Option<Usage> {
        self.usage.get()
    }
}

/// Such as `bash: cargo test`.
pub fn describe_call(tool: &str, args: Field) -> String {
    let subject =
        ["command", "pattern", "path", "query", "url"].into_iter().find_map(|key| args.key(key).get::<Text>());
    crate::wording::text::one_line(&subject.map_or(tool.to_owned(), |subject| format!("{tool}: {}", subject.0)), 200)
}
