//! How a tool is declared. Its schema, annotations, argument reading and role check all come from that.

use serde_json::{Map, Value, json};

use crate::machine::access::{Action, Role};
use crate::project::failure::Failure;
use crate::tools::context::arguments::{Arguments, Parameter, Shown};
use crate::tools::context::server::Guide;
use crate::tools::context::turn::Turn;
use crate::tools::envelope::{Envelope, Outcome};
use crate::tools::reading::read;

type Run = fn(&mut Turn<'_>, &Arguments) -> Result<Outcome, Failure>;

pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    pub action: Action,
    pub needs_project: bool,
    pub is_listed: bool,
    /// The tool changes nothing, and never waits for a lock or walks a whole project, so it may run
    /// on the protocol's thread.
    pub is_quick: bool,
    /// With no project bound, the tool looks for one itself, and fails as usual if it finds none.
    pub(crate) may_find_project: bool,
    /// It needs the caller's own disk.
    pub is_only_on_stdio: bool,
    pub(crate) is_read_only: bool,
    pub(crate) is_destructive: bool,
    pub(crate) parameters: &'static [Parameter],
    pub(crate) run: Run,
}

pub(crate) const fn tool(
    name: &'static str,
    action: Action,
    about: &'static str,
    parameters: &'static [Parameter],
    run: Run,
) -> Tool {
    let reads = !matches!(action, Action::Write);
    Tool {
        name,
        about,
        action,
        needs_project: true,
        is_listed: true,
        is_quick: reads,
        may_find_project: false,
        is_only_on_stdio: false,
        is_read_only: reads,
        is_destructive: false,
        parameters,
        run,
    }
}

pub(crate) fn done(value: impl Into<Value>) -> Result<Outcome, Failure> {
    Ok(Envelope::of(value).into())
}

impl Tool {
    pub(crate) const fn without_project(self) -> Self {
        Self { needs_project: false, ..self }
    }

    pub(crate) const fn finding_project(self) -> Self {
        Self { may_find_project: true, ..self }
    }

    pub(crate) const fn only_on_stdio(self) -> Self {
        Self { is_only_on_stdio: true, ..self }
    }

    pub(crate) const fn unlisted(self) -> Self {
        Self { is_listed: false, ..self }
    }

    pub(crate) const fn slow(self) -> Self {
        Self { is_quick: false, ..self }
    }

    /// Marks a tool that every caller has, but that changes the Session or may store something.
    pub(crate) const fn changing(self) -> Self {
        Self { is_read_only: false, ..self.slow() }
    }

    pub(crate) const fn destructive(self) -> Self {
        Self { is_destructive: true, ..self }
    }

    pub(crate) fn session_id(&self, arguments: &Map<String, Value>) -> Option<String> {
        read::session_id(arguments, "uri")
    }

    /// Returns the tool's definition for `tools/list`. [HOST-2]
    pub(crate) fn definition(&self, guide: &Guide, role: Role) -> Value {
        let shown = || {
            self.parameters.iter().filter(|parameter| {
                parameter.shown == Shown::Always
                    || (parameter.shown == Shown::ToWriters && guide.allows(role, Action::Write))
            })
        };
        // The parts are moved in, since `json!` would copy them, and every start waits for this list.
        let properties = shown().map(|parameter| (parameter.name, parameter.schema()));
        let properties = Value::from_iter(properties.chain([("session_id", json!({"type": "string"}))]));
        let mut schema = Value::from_iter([("type", "object".into()), ("properties", properties)]);
        let required: Vec<&str> =
            shown().filter(|parameter| parameter.required).map(|parameter| parameter.name).collect();
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        let mut annotations = json!({"readOnlyHint": self.is_read_only, "openWorldHint": false});
        if !self.is_read_only {
            annotations["destructiveHint"] = self.is_destructive.into();
        }
        Value::from_iter([
            ("name", format!("{}{}", guide.settings.tool_prefix, self.name).into()),
            ("description", self.about.into()),
            ("inputSchema", schema),
            ("annotations", annotations),
        ])
    }
}

pub(crate) fn caseless_glob(text: &str, field: &str) -> Result<globset::GlobMatcher, Failure> {
    let built = globset::GlobBuilder::new(text)
        .case_insensitive(true)
        .build()
        .map_err(|error| Failure::argument(field, error.kind()))?;
    // The set is built only as a check: it reports an oversized pattern, where a lone matcher would panic.
    globset::GlobSet::new([&built]).map_err(|error| Failure::argument(field, error.kind()))?;
    Ok(built.compile_matcher())
}
