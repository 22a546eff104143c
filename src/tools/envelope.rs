//! The one shape of every result.

use serde_json::{Map, Value};

use crate::content::source::cache::CachePolicy;
use crate::content::view::forms::{Question, STOP};
use crate::content::view::select::SelectedContent;
use crate::machine::Era;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::session::bound::BoundSession;

#[derive(Clone, Debug, Default)]
pub(crate) struct Envelope {
    pub value: Value,
    pub failure: Option<Failure>,
    pub message: Option<String>,
    pub instruction: Option<String>,
    pub disposition: Option<&'static str>,
    pub next_cursor: Option<String>,
    pub session_id: Option<String>,
    /// A queued instruction, for the envelope's own field.
    pub queued: Option<String>,
    /// These two go in the result's `_meta`.
    pub queued_for_meta: Option<String>,
    pub cache: Option<CachePolicy>,
}

impl Envelope {
    pub(crate) fn of(value: impl Into<Value>) -> Self {
        Self { value: value.into(), ..Self::default() }
    }

    pub(crate) fn add_notes(&mut self, notes: Vec<String>) {
        if !notes.is_empty() {
            self.message = Some(self.message.take().into_iter().chain(notes).collect::<Vec<_>>().join("\n"));
        }
    }

    /// Adds the Session's id to the result. A handshake client gets the id too, since resource URIs
    /// need it. [ERA-3] [ERA-4]
    pub(crate) fn name_session(&mut self, session: Option<&BoundSession>, era: Era) {
        const REMINDER: &str = "Pass this session_id in your next calls.";
        let Some(session) = session.filter(|session| self.failure.is_none() && !session.id.is_empty()) else { return };
        self.session_id = Some(session.id.clone());
        if era == Era::Modern {
            self.instruction = Some(self.instruction.take().map_or(REMINDER.into(), |own| own + "\n\n" + REMINDER));
        }
    }

    /// Serialises the envelope, without its empty keys and the fields that go in `_meta`.
    pub(crate) fn into_json(self) -> Value {
        let (error, error_type, error_data) = match self.failure {
            Some(failure) => (Some(failure.text), Some(failure.kind), failure.data.map(|data| *data)),
            None => Default::default(),
        };
        let fields: [(&str, Value); 11] = [
            ("success", error.is_none().into()),
            ("value", self.value),
            ("error", error.into()),
            ("error_type", error_type.into()),
            ("error_data", error_data.into()),
            ("message", self.message.into()),
            ("next_cursor", self.next_cursor.into()),
            ("instruction", self.instruction.into()),
            ("disposition", self.disposition.into()),
            ("additional_agent_instructions", self.queued.into()),
            ("session_id", self.session_id.into()),
        ];
        let mut map = Map::with_capacity(fields.iter().filter(|(_, value)| !value.is_null()).count());
        fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(key, value)| drop(map.insert(key.into(), value)));
        map.into()
    }
}

impl From<SelectedContent> for Envelope {
    fn from(content: SelectedContent) -> Self {
        let disposition = content.disposition.map(|disposition| disposition.name());
        Self { instruction: content.instruction, disposition, cache: content.cache, ..Self::of(content.text) }
    }
}

impl From<Failure> for Envelope {
    fn from(failure: Failure) -> Self {
        let instruction = match failure.error_type() {
            Some(ErrorType::NoProject) => Some(
                "Call set_project with the absolute path of the project's root, then pass the session_id that it returns (in a resource URI: ?session_id=).",
            ),
            Some(ErrorType::InvalidSession) => {
                Some("Drop that session_id, and call set_project without one to bind again.")
            }
            Some(ErrorType::SessionExpiring | ErrorType::Unavailable) => Some("Try the same call again in a moment."),
            _ => None,
        };
        let disposition = match failure.error_type() {
            Some(ErrorType::ConfigRead | ErrorType::ConfigWrite) => Some("user/error"),
            Some(ErrorType::Validation) if failure.text.ends_with(STOP) => Some("user/error"),
            Some(ErrorType::Validation) => Some("agent/error"),
            _ => instruction.and(Some("agent/error")),
        };
        Self { failure: Some(failure), instruction: instruction.map(String::from), disposition, ..Self::default() }
    }
}

/// The result of a call.
#[expect(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub(crate) enum Outcome {
    Done(Envelope),
    /// The call is to be repeated with the user's answers.
    Ask(Vec<Question>),
}

impl From<Envelope> for Outcome {
    fn from(envelope: Envelope) -> Self {
        Self::Done(envelope)
    }
}
