//! Requests and replies.

use cortiq_core::CmfError;
use serde_json::{json, Value};

pub struct Request<'a> {
    pub body: Value,
    /// The cortiq program, if there is one.
    pub cli: Option<&'a str>,
}

pub enum Refusal {
    /// A message, and the spec's error class if there is one.
    Reject(String, Option<&'static str>),
    Unsupported(String),
    Error(String),
}

pub type Answer = Result<Value, Refusal>;
pub type Operation = (&'static str, fn(&Request) -> Answer);

pub fn reject(message: impl ToString) -> Refusal {
    Refusal::Reject(message.to_string(), None)
}

pub fn missing(key: &str) -> Refusal {
    Refusal::Error(format!("the request has no usable {key}"))
}

impl From<CmfError> for Refusal {
    fn from(error: CmfError) -> Self {
        let class = match error {
            CmfError::InvalidMagic => Some("InvalidMagic"),
            CmfError::UnsupportedVersion(_) => Some("UnsupportedVersion"),
            CmfError::UnsupportedFeature(_) => Some("UnsupportedFeature"),
            CmfError::UnknownDtype(_) => Some("UnknownDtype"),
            CmfError::Bounds(_) => Some("Bounds"),
            CmfError::Parse(_) => Some("Parse"),
            _ => None,
        };
        Refusal::Reject(error.to_string(), class)
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Refusal::Error(error.to_string())
    }
}

impl Request<'_> {
    pub fn text(&self, key: &str) -> Result<&str, Refusal> {
        self.body[key].as_str().ok_or_else(|| missing(key))
    }

    pub fn write_floats(&self, values: &[f32]) -> Answer {
        let bytes: Vec<u8> = values.iter().flat_map(|v| v.to_le_bytes()).collect();
        std::fs::write(self.text("out")?, bytes)?;
        Ok(json!({}))
    }

    pub fn reply(&self, answer: Answer) -> Value {
        let (status, mut reply) = match answer {
            Ok(fields) => ("ok", fields),
            Err(Refusal::Reject(message, class)) => {
                ("reject", json!({"message": message, "class": class}))
            }
            Err(Refusal::Unsupported(message)) => ("unsupported", json!({"message": message})),
            Err(Refusal::Error(message)) => ("error", json!({"message": message})),
        };
        reply["id"] = self.body["id"].clone();
        reply["status"] = status.into();
        reply
    }
}
