//! A `tools/call` with a name, arguments and `_meta`, and nothing more.
//!
//! rmcp finds a message's type by trying each in turn. Nearly all are such calls, so those go first.

use std::marker::PhantomData;

use rmcp::model::*;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlainCall {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    pub id: RequestId,
    #[serde(deserialize_with = "from_object")]
    pub params: PlainParams,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlainParams {
    pub name: String,
    /// Hosts send `null` for none.
    pub arguments: Option<JsonObject>,
    #[serde(rename = "_meta")]
    pub meta: Option<RequestMetaObject>,
}

impl PlainCall {
    /// `None` for any other text, which is left to rmcp.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut reader = serde_json::Deserializer::from_slice(text);
        from_object(&mut reader).ok().filter(|_| reader.end().is_ok())
    }

    pub fn into_message(self) -> ClientJsonRpcMessage {
        let PlainParams { name, arguments, meta } = self.params;
        let mut call =
            CallToolRequest::new(CallToolRequestParams::new(name).with_arguments(arguments.unwrap_or_default()));
        call.extensions.insert(meta.unwrap_or_default());
        ClientJsonRpcMessage::request(call.into(), self.id)
    }
}

/// serde would also read a struct from a list, by position.
fn from_object<'de, D: Deserializer<'de>, T: Deserialize<'de>>(reader: D) -> Result<T, D::Error> {
    struct Object<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Object<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
            T::deserialize(MapAccessDeserializer::new(fields))
        }
    }
    reader.deserialize_map(Object(PhantomData))
}
