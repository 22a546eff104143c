//! The forms of a command or skill: checks the options given, and finds what is still to ask.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::render::{Page, Variables, in_scene_of, includes, render_text};
use super::scene::Scene;
use crate::content::error::ContentError;
use crate::content::template::{Host, print};
use crate::text::problem::{Problem, ProblemKind};
use crate::text::scalar;
use crate::text::scalar::texts;

/// This ends the error for a form that the user turned down, so that the agent does not retry.
pub(crate) const STOP: &str = "Stop here; don't repeat the call, or ask again.";
pub(crate) const MAX_FORMS: usize = 32;
const MAX_PATTERN_SIZE: usize = 8 << 20;
const MAX_BACKTRACKS: usize = 100_000;

/// What a user did with a form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub(crate) enum Response {
    Accept {
        #[serde(default)]
        content: Option<Map<String, Value>>,
    },
    Decline,
    Cancel,
}

/// Whether the client can ask its user, and the user's responses so far, by form id.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dialogue {
    pub can_ask: bool,
    pub responses: BTreeMap<String, Response>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Question {
    pub id: String,
    pub message: String,
    pub schema: Value,
}

#[derive(Clone, Debug)]
pub(crate) struct Elicitation {
    id: String,
    message: String,
    properties: Map<String, Value>,
    required: Vec<String>,
    when: Map<String, Value>,
    renders_anyway: bool,
}

/// The forms of a page and of its partials. `has_arguments`: the call had positional arguments.
pub(crate) fn of_page(
    scene: &Scene<'_>,
    page: &Page<'_>,
    call: &Variables,
    has_arguments: bool,
) -> Result<Vec<Elicitation>, Problem> {
    in_scene_of(scene, page, |scene| declared(scene, page, call, has_arguments))
}

fn declared(
    scene: &Scene<'_>,
    page: &Page<'_>,
    call: &Variables,
    has_arguments: bool,
) -> Result<Vec<Elicitation>, Problem> {
    let partials = includes(scene, page)?;
    let partials = partials
        .iter()
        .filter(|include| include.document.is_allowed_by(scene.flags()))
        .map(|include| (&*include.path, &*include.document));
    let mut forms = Vec::new();
    for (path, document) in [(page.path, page.document)].into_iter().chain(partials) {
        let wrong = |reason: String| Problem {
            line: Some(document.line_of("elicitation")),
            ..Problem::new(ProblemKind::Template, path, reason)
        };
        match render_strings(scene, path, document.get("elicitation"), call)? {
            Value::Null => continue,
            Value::Object(declared) => {
                for (id, form) in declared {
                    let form =
                        Elicitation::parse(&id, &form).map_err(|reason| wrong(format!("the form `{id}` {reason}")))?;
                    forms.extend(form.with_phases(
                        scene,
                        has_arguments || call.get("kwargs").is_some_and(|given| given.get("phase").is_some()),
                    ));
                }
            }
            _ => return Err(wrong("`elicitation` must map form ids to forms".into())),
        }
        check_together(&forms).map_err(wrong)?;
    }
    Ok(forms)
}

fn render_strings(scene: &Scene<'_>, path: &str, value: &Value, call: &Variables) -> Result<Value, Problem> {
    let each = |value| render_strings(scene, path, value, call);
    Ok(match value {
        Value::String(text) => render_text(scene, path, text, call)?.into(),
        Value::Array(items) => Value::Array(items.iter().map(each).collect::<Result<_, _>>()?),
        Value::Object(map) => Value::Object(
            map.iter().map(|(key, value)| Ok((key.clone(), each(value)?))).collect::<Result<_, Problem>>()?,
        ),
        other => other.clone(),
    })
}

fn check_together(forms: &[Elicitation]) -> Result<(), String> {
    if forms.len() > MAX_FORMS {
        return Err(format!("it has more than {MAX_FORMS} forms"));
    }
    for (at, form) in forms.iter().enumerate() {
        if let Some(other) = forms[..at].iter().find(|other| {
            other.id == form.id || form.properties.keys().any(|field| other.properties.contains_key(field))
        }) {
            return Err(format!("the forms `{}` and `{}` share their id or a field", other.id, form.id));
        }
    }
    if in_order(forms).len() < forms.len() {
        Err("the `when` conditions of its forms go in a circle".into())
    } else {
        Ok(())
    }
}

/// Orders forms so that each follows the forms that its `when` depends on. Forms in a cycle are left out.
fn in_order(forms: &[Elicitation]) -> Vec<&Elicitation> {
    let (mut placed, mut waiting): (Vec<&Elicitation>, Vec<&Elicitation>) = (Vec::new(), forms.iter().collect());
    while let Some(at) = waiting.iter().position(|form| !waiting.iter().any(|other| form.depends_on(other))) {
        placed.push(waiting.remove(at));
    }
    placed
}

impl Elicitation {
    fn parse(id: &str, form: &Value) -> Result<Self, String> {
        let properties = form["schema"]["properties"]
            .as_object()
            .filter(|properties| !properties.is_empty())
            .ok_or("needs a schema with properties")?;
        for (name, property) in properties {
            if !["string", "integer", "number", "boolean"].iter().any(|known| property["type"] == *known) {
                return Err(format!("must give `{name}` the type string, integer, number or boolean"));
            }
            property["pattern"]
                .as_str()
                .map(full_match)
                .transpose()
                .map_err(|error| format!("has a bad pattern for `{name}`: {error}"))?;
            property
                .get("default")
                .map(|default| convert(property, default))
                .transpose()
                .map_err(|rule| format!("has a default for `{name}` that is not {rule}"))?;
        }
        let required = texts(&form["schema"]["required"])
            .filter(|required| required.iter().all(|name| properties.contains_key(name)));
        Ok(Self {
            id: id.into(),
            message: form["message"].as_str().ok_or("needs a message")?.into(),
            properties: properties.clone(),
            required: required.ok_or("requires a field that it does not have")?,
            when: form["when"].as_object().cloned().unwrap_or_default(),
            renders_anyway: match form["fallback"].as_str() {
                None | Some("error") => false,
                Some("render") => true,
                Some(_) => return Err("must have the fallback `error` or `render`".into()),
            },
        })
    }

    /// Fills in `source: workflow-phases`. Such a form is not needed once a phase was given.
    fn with_phases(mut self, scene: &Scene<'_>, phase_is_given: bool) -> Option<Self> {
        for property in self.properties.values_mut().filter(|property| property["source"] == "workflow-phases") {
            let current = &scene.variable("workflow").filter(|_| !phase_is_given)?["phase"];
            property["enum"] = scene.flags().phases().into_iter().filter(|phase| current != phase).collect();
        }
        Some(self)
    }

    fn depends_on(&self, other: &Self) -> bool {
        self.when.keys().any(|field| other.properties.contains_key(field))
    }

    fn missing(&self, options: &Variables) -> Vec<&str> {
        self.required.iter().map(String::as_str).filter(|name| !options.contains_key(*name)).collect()
    }

    /// Whether the form may apply. A `when` condition on a field that is still missing may yet be met.
    fn may_apply(&self, options: &Variables) -> bool {
        self.when.iter().all(|(field, wanted)| {
            options.get(field).is_none_or(|value| {
                wanted
                    .as_array()
                    .map_or(std::slice::from_ref(wanted), Vec::as_slice)
                    .iter()
                    .any(|choice| is_same(choice, value))
            })
        })
    }

    fn question(&self, options: &Variables) -> Question {
        const SENT: [&str; 7] = ["type", "title", "description", "enum", "default", "minimum", "maximum"];
        let sent =
            |property: &Value| Value::from_iter(SENT.iter().filter_map(|key| Some((*key, property.get(key)?.clone()))));
        let open = self.properties.iter().filter(|(name, _)| !options.contains_key(*name));
        let properties = Value::from_iter(open.map(|(name, property)| (name, sent(property))));
        Question {
            id: self.id.clone(),
            message: self.message.clone(),
            schema: json!({"type": "object", "properties": properties, "required": self.missing(options)}),
        }
    }

    /// Converts and checks the values for this form's fields, and adds them to `into` without replacing any.
    fn take(&self, values: &Variables, into: &mut Variables) -> Result<(), ContentError> {
        for (name, property) in &self.properties {
            if let Some(value) = values.get(name).filter(|value| !value.is_null()) {
                let value = convert(property, value).map_err(|rule| {
                    ContentError::Invalid(format!("`{name}` must be {rule}, not `{}`.", print(value)))
                })?;
                into.entry(name).or_insert(value);
            }
        }
        Ok(())
    }
}

/// 1 and 1.0 are the same.
fn is_same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_number() && a.as_f64() == b.as_f64())
}

/// Patterns use look-around, so matching may backtrack; past the limit it counts as no match.
fn full_match(pattern: &str) -> Result<fancy_regex::Regex, String> {
    let mut builder = fancy_regex::RegexBuilder::new(&format!("^(?:{pattern})$"));
    builder
        .delegate_size_limit(MAX_PATTERN_SIZE)
        .backtrack_limit(MAX_BACKTRACKS)
        .build()
        .map_err(|error| error.to_string())
}

/// The value in the property's type, or the rule that it breaks.
fn convert(property: &Value, value: &Value) -> Result<Value, String> {
    let number =
        || value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| number.is_finite());
    let value: Value = match property["type"].as_str() {
        Some("integer") => (number().ok_or("a number")?.floor() as i64).into(),
        Some("number") => number().ok_or("a number")?.into(),
        Some("boolean") => value.as_bool().or_else(|| scalar::boolean(&print(value))).ok_or("true or false")?.into(),
        _ => crate::text::scalar::text(value).ok_or("text")?.into(),
    };
    let is = |choice: &Value| is_same(choice, &value);
    let breaks = |key: &str, order| {
        value.as_f64().zip(property[key].as_f64()).is_some_and(|(value, bound)| value.total_cmp(&bound) == order)
    };
    if property["enum"].as_array().is_some_and(|choices| !choices.iter().any(is)) {
        Err(format!("one of {}", print(&property["enum"])))
    } else if breaks("minimum", std::cmp::Ordering::Less) {
        Err(format!("at least {}", property["minimum"]))
    } else if breaks("maximum", std::cmp::Ordering::Greater) {
        Err(format!("at most {}", property["maximum"]))
    } else if property["pattern"]
        .as_str()
        .zip(value.as_str())
        .is_some_and(|(pattern, text)| !full_match(pattern).is_ok_and(|regex| regex.is_match(text).unwrap_or(false)))
    {
        Err(format!("text that matches {}", property["pattern"]))
    } else {
        Ok(value)
    }
}

pub(crate) enum Filled {
    /// Nothing is left to ask. This holds the options with all answers, and the forms that fell back to defaults.
    Ready {
        options: Variables,
        defaulted: Variables,
    },
    Ask(Vec<Question>),
}

pub(crate) fn fill(forms: &[Elicitation], given: &Variables, dialogue: &Dialogue) -> Result<Filled, ContentError> {
    let mut options = Variables::new();
    forms.iter().try_for_each(|form| form.take(given, &mut options))?;
    for (name, value) in given {
        options.entry(name).or_insert_with(|| value.clone());
    }
    let (mut defaulted, mut questions, mut unsettled) = (Variables::new(), Vec::new(), Vec::<&Elicitation>::new());
    for form in in_order(forms) {
        let is_wanted = |form: &Elicitation| !form.missing(&options).is_empty() && form.may_apply(&options);
        let decides = |other: &Elicitation| {
            is_wanted(other)
                && other.when.keys().any(|field| form.properties.contains_key(field) && !options.contains_key(field))
        };
        if !form.may_apply(&options) || !(is_wanted(form) || forms.iter().any(decides)) {
            continue;
        }
        if form.when.keys().any(|field| !options.contains_key(field)) {
            // This form lacks a field of its `when`. It waits if an unsettled form can supply that,
            // and is skipped if not.
            if unsettled.iter().any(|other| form.depends_on(other)) {
                unsettled.push(form);
            }
            continue;
        }
        let fell_back = match dialogue.responses.get(&form.id) {
            None if dialogue.can_ask => {
                questions.push(form.question(&options));
                unsettled.push(form);
                continue;
            }
            Some(Response::Decline) => {
                return Err(ContentError::Invalid(format!("The user declined to answer: {} {STOP}", form.message)));
            }
            Some(Response::Accept { content }) => {
                form.take(&content.clone().unwrap_or_default(), &mut options).map(|()| false)?
            }
            Some(Response::Cancel) | None => true,
        };
        let defaults: Variables = form
            .properties
            .iter()
            .filter_map(|(name, property)| Some((name.clone(), property.get("default")?.clone())))
            .collect();
        let missing: Vec<&str> =
            form.missing(&options).into_iter().filter(|name| !defaults.contains_key(*name)).collect();
        // A person who cancels has not agreed to the defaults.
        if !form.renders_anyway && dialogue.responses.get(&form.id) == Some(&Response::Cancel) {
            return Err(ContentError::Invalid(format!("The user did not answer: {} {STOP}", form.message)));
        } else if missing.is_empty() {
            form.take(&defaults, &mut options)?;
        } else if !(fell_back && form.renders_anyway) {
            return Err(ContentError::Invalid(format!(
                "{} Ask the user, and give the answer as an option: {}.",
                form.message,
                missing.join(", ")
            )));
        }
        if fell_back {
            defaulted.insert(form.id.clone(), true.into());
        }
    }
    Ok(if questions.is_empty() { Filled::Ready { options, defaulted } } else { Filled::Ask(questions) })
}
