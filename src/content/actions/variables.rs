//! The top-level variables of every template.

use serde_json::{Map, Value, json};

use super::{commands, skills, workflow};
use crate::content::source::expression;
use crate::content::template::{Host, print};
use crate::content::uri::SCHEME;
use crate::content::view::scene::{NAMES, Scene};
use crate::machine::tasks::Task;
use crate::store::flags::Flags;
use crate::store::project::ProjectEntry;

fn compute(scene: &Scene<'_>, name: &str) -> Value {
    let (flags, reader) = (scene.flags(), scene.reader);
    let style = flags.text("content-style");

    match name {
        "prompt" => reader.prompt_name().into(),
        "tool_prefix" => reader.tool_prefix().into(),
        "@" if reader.agent()["name"] == "" => "@".into(),
        "@" => reader.agent()["prefix"].take(),
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" if matches!(style, "headings" | "full") => {
            format!("{} ", "#".repeat(name[1..].parse().unwrap_or(1))).into()
        }
        "b" if style == "full" => "**".into(),
        "i" if style == "full" => "*".into(),
        "INSTRUCTION_NO_DISPLAY" => "This is for you alone; don't show it to the user.".into(),
        "server" => {
            let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
            json!({"os": os, "platform": format!("{os}-{arch}"), "version": env!("CARGO_PKG_VERSION"), "python_version": ""})
        }
        "agent" => reader.agent(),
        "client" => {
            let mut client = reader.task_data(Task::ClientInfo)["client"].as_object().cloned().unwrap_or_default();
            client.insert("protocol".into(), reader.protocol().into());
            client.into()
        }
        "user" | "repo" => reader.task_data(Task::ClientInfo)[name].clone(),
        "projects" => {
            let current = scene.project.map(|project| &project.key);
            let row = |project: &std::sync::Arc<ProjectEntry>| json!({"key": project.key, "current": Some(&project.key) == current, "value": project.summary(true)});
            json!({"projects": scene.config.projects().map(row).collect::<Vec<_>>()})
        }
        "projects_count" => scene.config.projects().count().into(),
        "client_working_dir" => reader.root().into(),
        "path" => {
            let export = flags.get("path-export").as_str().unwrap_or(reader.export_folder());
            json!({"documents": flags.text("path-documents"), "export": export})
        }
        "flags" => flags.0.clone().into(),
        "feature_flags" => scene.config.global_flags.0.clone().into(),
        "flag_values" => flag_values(flags),
        "feature_flag_values" => flag_values(&scene.config.global_flags),
        "workflow-file" => workflow::state_file(flags, scene.project).into(),
        "workflow" => workflow::template_view(flags, scene.project, &reader.task_data(Task::Workflow)),
        "openspec" if flags.is_on("openspec") => {
            crate::content::actions::openspec::template_view(flags, &reader.task_data(Task::OpenSpecData))
        }
        "openspec" => false.into(),
        "tasks" => {
            let running: Vec<Value> = reader.running_tasks().iter().map(|task| json!({"name": task})).collect();
            json!({"count": running.len(), "running": running})
        }
        "commands" => commands::listed(scene).iter().map(commands::Command::template_view).collect(),
        "command_categories" => commands::by_category(scene),
        _ => "".into(),
    }
}

fn project_view(project: &ProjectEntry) -> Value {
    let quoted = |items: &[String]| items.iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ");
    let with = |mut value: Value, key: &str, text: String| {
        value[key] = text.into();
        value
    };
    json!({
        "name": project.identity.name,
        "key": project.key,
        "hash": project.identity.hash,
        "allowed_write_paths": project.write_paths,
        "additional_read_paths": project.read_paths,
        "project_flags": project.own_flags.0,
        "project_flag_values": flag_values(&project.own_flags),
        "categories": project.categories.values().map(|c| with(json!(c), "patterns_str", quoted(&c.patterns))).collect::<Vec<_>>(),
        "collections": project.collections.values().map(|c| with(json!(c), "categories_str", quoted(&c.categories))).collect::<Vec<_>>(),
    })
}

fn flag_values(flags: &Flags) -> Value {
    let display = |value: &Value| match value {
        Value::Bool(value) => value.to_string(),
        Value::Array(_) | Value::Object(_) => literal(value),
        other => print(other).into_owned(),
    };
    std::collections::BTreeMap::from_iter(&flags.0)
        .into_iter()
        .map(|(key, value)| json!({"key": key, "value": display(value)}))
        .collect()
}

/// Formats a list or map as Python does, such as `['a', 'b']`, because existing templates expect that.
fn literal(value: &Value) -> String {
    let map = |map: &Map<String, Value>| {
        map.iter().map(|(key, value)| format!("'{key}': {}", literal(value))).collect::<Vec<_>>()
    };
    match value {
        Value::String(text) => format!("'{text}'"),
        Value::Array(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => format!("{{{}}}", map(entries).join(", ")),
        other => print(other).into_owned(),
    }
}

/// This `impl` is not beside `Scene` because a template may list commands and skills, which are a layer above it.
impl Host for Scene<'_> {
    fn variable(&self, name: &str) -> Option<&Value> {
        if name == "project" {
            return self.project.map(|project| project.template_view.get_or_init(|| project_view(project)));
        }
        let position = NAMES.iter().position(|known| *known == name)?;
        Some(self.computed.0[position].get_or_init(|| compute(self, name)))
    }

    fn recommend(&self, kind: &str, name: &str) -> Option<Value> {
        let prefix = self.reader.tool_prefix();
        match kind {
            "skill" => skills::all(self).into_iter().find(|skill| skill.name == name).map(|skill| {
                json!({"description": skill.description, "uri": skill.uri(), "tool": format!("{prefix}use_skill({})", json!(name))})
            }),
            "command" => commands::exists(self, name).then(|| json!({"uri": format!("{SCHEME}_{name}")})),
            "tool" => self.reader.has_tool(name).then(|| json!({"tool": format!("{prefix}{name}")})),
            "content" => expression::resolve(self.project?, name)
                .is_ok()
                .then(|| json!({"uri": format!("{SCHEME}{name}"), "tool": format!("{prefix}get_content({})", json!(name))})),
            _ => None,
        }
    }
}
