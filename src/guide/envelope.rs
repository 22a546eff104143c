//! The one shape of every result.

use serde_json::{Map, Value, json};

use crate::content::error::ContentError;
use crate::content::source::cache::CachePolicy;
use crate::content::view::select::Content;
use crate::machine::{Era, Refusal};
use crate::runtime::{RequestError, Session};
use crate::store::StoreError;
use crate::text::problem::{Problem, ProblemKind};

#[derive(Clone, Debug, Default)]
pub struct Envelope {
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

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: &'static str,
    pub text: String,
    pub data: Option<Box<Value>>,
}

impl Envelope {
    pub fn of(value: impl Into<Value>) -> Self {
        Self { value: value.into(), ..Self::default() }
    }

    pub fn add_notes(&mut self, notes: Vec<String>) {
        if !notes.is_empty() {
            self.message = Some(self.message.take().into_iter().chain(notes).collect::<Vec<_>>().join("\n"));
        }
    }

    /// A handshake client gets the id too, for resource URIs. [ERA-3] [ERA-4]
    pub(super) fn name_session(&mut self, session: Option<&Session>, era: Era) {
        const REMINDER: &str = "Pass this session_id in your next calls.";
        let Some(session) = session.filter(|session| self.failure.is_none() && !session.id.is_empty()) else { return };
        self.session_id = Some(session.id.clone());
        if era == Era::Modern {
            self.instruction = Some(self.instruction.take().map_or(REMINDER.into(), |own| own + "\n\n" + REMINDER));
        }
    }

    /// Without its empty keys, and without what goes in `_meta`.
    pub fn into_json(self) -> Value {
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

impl From<Content> for Envelope {
    fn from(content: Content) -> Self {
        let disposition = content.disposition.map(|disposition| disposition.name());
        Self { instruction: content.instruction, disposition, cache: content.cache, ..Self::of(content.text) }
    }
}

impl From<Failure> for Envelope {
    fn from(failure: Failure) -> Self {
        let instruction = match failure.kind {
            "no_project" => Some(
                "Call set_project with the absolute path of the project's root, then pass the session_id that it returns (in a resource URI: ?session_id=).",
            ),
            "invalid_session" => Some("Drop that session_id, and call set_project without one to bind again."),
            "session_expiring" | "unavailable" => Some("Try the same call again in a moment."),
            _ => None,
        };
        let disposition = match failure.kind {
            "config_read_error" | "config_write_error" => Some("user/error"),
            "validation_error" => Some("agent/error"),
            _ => instruction.and(Some("agent/error")),
        };
        Self { failure: Some(failure), instruction: instruction.map(String::from), disposition, ..Self::default() }
    }
}

impl Failure {
    /// An error may quote what the client sent, which can be of any size.
    const MAX_CHARS: usize = 4000;

    pub fn new(kind: &'static str, text: impl Into<String>) -> Self {
        let mut text: String = text.into();
        if let Some((end, _)) = text.char_indices().nth(Self::MAX_CHARS) {
            text.replace_range(end.., "…");
        }
        Self { kind, text, data: None }
    }

    /// A bad argument, by name. [HOST-1]
    pub fn argument(field: &str, reason: impl std::fmt::Display) -> Self {
        let failure = Self::new("validation_error", format!("Bad `{field}`: {reason}."));
        Self { data: Some(json!({"validation_errors": [{"field": field, "message": failure.text}]}).into()), ..failure }
    }

    pub fn not_found(text: impl Into<String>) -> Self {
        Self::new("not_found", text)
    }

    pub fn unavailable(text: impl Into<String>) -> Self {
        Self::new("unavailable", text)
    }

    /// One text for every cause, so that it does not tell whether the id exists. [ERA-6] [TEAM-3]
    pub fn invalid_session() -> Self {
        Self::new("invalid_session", "That session_id is unknown or has expired.")
    }

    pub fn no_project() -> Self {
        Self::new("no_project", "No project is bound for this request.")
    }

    /// The same failure under another type, where a tool has its own name for it.
    pub fn renamed(self, from: &str, kind: &'static str) -> Self {
        if self.kind == from { Self { kind, ..self } } else { self }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Read(text) => Self::new("config_read_error", text),
            StoreError::Write(text) => Self::new("save_error", text),
            StoreError::Unavailable(text) => Self::unavailable(text),
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let kind = match problem.kind {
            ProblemKind::Unreadable => "file_read_error",
            ProblemKind::TooLarge => "max_size_exceeded",
            ProblemKind::Outside => "security_error",
            ProblemKind::Template => "template_error",
        };
        Self::new(kind, problem.to_string())
    }
}

impl From<ContentError> for Failure {
    fn from(error: ContentError) -> Self {
        match error {
            ContentError::NotFound(text) => Self::not_found(text),
            ContentError::Invalid(text) => Self::new("validation_error", text),
            ContentError::Rejected(errors) => Self {
                data: Some(json!({"errors": errors}).into()),
                ..Self::new("validation_error", errors.join("\n"))
            },
            ContentError::TooLarge(text) => Self::new("max_size_exceeded", text),
            ContentError::File(problem) => problem.into(),
        }
    }
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        let bad_path = |reason: &dyn std::fmt::Display| {
            Self::new(
                "invalid_name",
                format!("Bad `path`: {reason}. Give the absolute path of the project's root folder."),
            )
        };
        match error {
            RequestError::Refused(Refusal::InvalidSession) => Self::invalid_session(),
            RequestError::Refused(Refusal::AlreadyBound) => {
                Self::new("project_error", "A project is already bound; use switch_project to change it.")
            }
            RequestError::Refused(Refusal::SessionExpiring) => {
                Self::new("session_expiring", "Work on the previous project is still finishing; try again.")
            }
            RequestError::Refused(Refusal::NotShared) => {
                bad_path(&"`~`, variables and relative paths need a file system that the server has verified it shares")
            }
            RequestError::Refused(Refusal::RelativeBind) => bad_path(&"a first bind can't be relative"),
            RequestError::Refused(Refusal::TooManyInteractions) => {
                Self::unavailable("The server holds as many sessions as it can; try again later.")
            }
            RequestError::Refused(Refusal::ShuttingDown) => Self::unavailable("The server is stopping; try again."),
            RequestError::Path(error) => bad_path(&error),
            RequestError::Expansion(reason) => bad_path(&reason),
            RequestError::Name => Self::new(
                "invalid_name",
                format!("Bad `name`: it must be 1 to {} letters, digits, `_` or `-`.", crate::root::MAX_NAME_CHARS),
            ),
            RequestError::Unavailable(reason) => Self::unavailable(reason),
        }
    }
}
