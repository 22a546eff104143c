//! Skills: folders under `_skills/` that hold a `SKILL.md`.

use std::sync::Arc;

use serde_json::json;

use super::commands::{Acted, act};
use crate::content::error::ContentError;
use crate::content::source::document::Document;
use crate::content::source::instruction::Disposition;
use crate::content::source::library::Entry;
use crate::content::source::matching::{Underscores, search};
use crate::content::uri::SCHEME;
use crate::content::view::forms::Dialogue;
use crate::content::view::render::{Page, PartialRole, Variables, find_served, render_entry, variables};
use crate::content::view::scene::Scene;
use crate::content::view::select::SelectedContent;
use crate::root::is_name;
use crate::text::paths::{self, join};
use crate::text::problem::{Problem, ProblemKind};
use crate::text::wording::suggest;

pub(crate) const FOLDER: &str = "_skills";
pub(crate) const ENTRY_POINT: &str = "SKILL.md";
const MAX_NAME_CHARS: usize = 30;

pub(crate) struct Skill {
    pub name: String,
    pub description: String,
    pub usage: String,
    pub entry: Entry,
    pub document: Arc<Document>,
}

impl Skill {
    pub(crate) fn uri(&self) -> String {
        format!("{SCHEME}${}", self.name)
    }

    pub(crate) fn listed(&self) -> Listed {
        Listed { name: self.name.clone(), description: self.description.clone(), usage: self.usage.clone() }
    }

    fn read(scene: &Scene<'_>, entry: Entry) -> Result<Self, Problem> {
        let document = scene.library.read(&entry)?;
        let [name, description, usage] =
            ["name", "description", "usage"].map(|key| document.text(key).trim().to_owned());
        if !is_name(&name, MAX_NAME_CHARS) || name.starts_with('_') || description.is_empty() || usage.is_empty() {
            let reason = format!(
                "a skill's front matter needs a `name` of up to {MAX_NAME_CHARS} letters, digits, `_` or `-`, a `description` and a `usage`"
            );
            return Err(Problem::new(ProblemKind::Template, &entry.path, reason));
        }
        Ok(Self { name, description, usage, entry, document })
    }

    /// Renders the entry point, or another file of the skill's folder.
    pub(crate) fn run(
        &self,
        scene: &Scene<'_>,
        member: Option<&str>,
        options: &Variables,
        dialogue: &Dialogue,
    ) -> Result<Acted, ContentError> {
        let uri = self.uri();
        let call = variables(json!({
            "skill": {
                "path": self.name,
                "entrypoint": format!("{}/{ENTRY_POINT}", self.name),
                "resources_uri": format!("{uri}/resources"),
                "scripts_uri": format!("{uri}/scripts"),
                "agents_uri": format!("{uri}/agents"),
                "uri": uri,
            },
            "kwargs": options,
            "raw_kwargs": options,
        }));
        let Some(member) = member.filter(|member| *member != ENTRY_POINT) else {
            let page = Page {
                path: &self.entry.path,
                document: &self.document,
                base: self.entry.folder(),
                role: PartialRole::Action,
            };
            return Ok(act(scene, &page, call, options, false, dialogue)?.0);
        };
        if paths::climbs(member) || paths::is_absolute(member) {
            return Err(ContentError::Invalid("A skill's file is named from the skill's folder, without `..`.".into()));
        }
        let entry = find_served(scene.library, &join(self.entry.folder(), member))?;
        let rendered =
            entry.map(|entry| render_entry(scene, &entry, PartialRole::Content, &call)).transpose()?.flatten();
        let rendered = rendered
            .ok_or_else(|| ContentError::NotFound(format!("The skill `{}` has no file `{member}`.", self.name)))?;
        Ok(Acted::Done(SelectedContent::of(rendered, Disposition::AgentInstruction)))
    }
}

/// The valid skills, by name, whatever the flags; and what is wrong with the others.
pub(crate) fn discover(scene: &Scene<'_>) -> (Vec<Skill>, Vec<Problem>) {
    let mut found = search(scene.library, FOLDER, &[format!("*/**/{ENTRY_POINT}")], Underscores::Include);
    let entry_points = found.files.into_iter().filter(|file| file.name().ends_with(ENTRY_POINT));
    let mut skills: Vec<Skill> = entry_points
        .filter_map(|file| Skill::read(scene, file.entry).map_err(|problem| found.problems.push(problem)).ok())
        .collect();
    // A user's skill replaces the built-in one of its name, wherever its folder is.
    let own: Vec<String> =
        skills.iter().filter(|skill| skill.entry.builtin_bytes().is_none()).map(|skill| skill.name.clone()).collect();
    skills.retain(|skill| match own.iter().filter(|name| **name == skill.name).count() {
        copies if skill.entry.builtin_bytes().is_some() => copies == 0,
        1 => true,
        _ => {
            found.problems.push(Problem::new(
                ProblemKind::Template,
                &skill.entry.path,
                format!("another skill is also named `{}`; rename one", skill.name),
            ));
            false
        }
    });
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    (skills, found.problems)
}

/// The skills that the project's flags allow, by name.
pub(crate) fn all(scene: &Scene<'_>) -> Vec<Skill> {
    let (skills, problems) = discover(scene);
    problems.iter().for_each(|problem| scene.notes.left_out(problem));
    skills.into_iter().filter(|skill| skill.document.is_allowed_by(scene.flags())).collect()
}

pub(crate) fn find(scene: &Scene<'_>, name: &str) -> Result<Skill, ContentError> {
    let mut skills = all(scene);
    match skills.iter().position(|skill| skill.name == name) {
        Some(at) => Ok(skills.swap_remove(at)),
        None => {
            let names = skills.iter().map(|skill| skill.name.as_str());
            Err(ContentError::NotFound(format!(
                "There is no skill `{name}`, or a flag hides it.{}",
                suggest(name, names)
            )))
        }
    }
}

pub(crate) struct Listed {
    pub name: String,
    pub description: String,
    pub usage: String,
}

impl Listed {
    fn uri(&self) -> String {
        format!(
            "{SCHEME}${}",
            self.name.replace('%', "%25").replace(' ', "%20").replace('/', "%2F").replace('?', "%3F")
        )
    }
}

/// Writes the skill catalogue as Markdown. With `verbose` or `table`, the text is meant for the user.
pub(crate) fn catalogue_of(skills: &[Listed], verbose: bool, table: bool) -> SelectedContent {
    let cell = |text: &str| text.replace('|', "\\|").replace('\n', " ");
    let row = |skill: &Listed| match table {
        true => {
            format!("| {} | {} | {} | {} |\n", skill.name, cell(&skill.description), cell(&skill.usage), skill.uri())
        }
        false => format!("- {} ({}): {}\n  When: {}\n", skill.name, skill.uri(), skill.description, skill.usage),
    };
    let head = match (skills.is_empty(), table) {
        (true, _) => "There are no skills.\n",
        (false, true) => "| Skill | What it does | When | URI |\n|---|---|---|---|\n",
        (false, false) => "# Skills\n\n",
    };
    let disposition = if verbose || table { Disposition::UserInformation } else { Disposition::AgentInformation };
    SelectedContent {
        text: skills.iter().map(row).fold(head.into(), |text, row| text + &row),
        disposition: Some(disposition),
        ..SelectedContent::default()
    }
}
