//! Reading documents, commands and skills.

use serde_json::json;

use super::tool::{Tool, done, tool};
use crate::content::actions::options;
use crate::content::source::document::without_template_suffix;
use crate::content::source::matching::all_files;
use crate::content::view::select::SelectedContent;
use crate::machine::access::Action;
use crate::project::failure::Failure;
use crate::store::documents::SHARED;
use crate::tools::context::arguments::{Arguments, Kind, Parameter, optional, required};
use crate::tools::context::turn::Turn;
use crate::tools::envelope::{Envelope, Outcome};
use crate::tools::reading::paging::{CURSOR, MAX_BYTES, page};
use crate::tools::reading::{read, skills};

pub(crate) const EXPRESSION: Parameter =
    required("expression", Kind::Text, "Categories or collections: \"guidelines\", \"lang/rust+go,review\"");
pub(crate) const PATTERN: Parameter = optional("pattern", Kind::Text, "File pattern, in place of the configured ones");

pub(crate) const TOOLS: &[Tool] = &[
    tool(
        "get_content",
        Action::Essential,
        "The project's guidelines and documents. Start with \"guidelines\".",
        &[
            EXPRESSION,
            PATTERN,
            optional("force", Kind::Boolean, "Give the text even if it was exported"),
            MAX_BYTES,
            CURSOR,
        ],
        |turn, arguments| {
            let content =
                read::content(turn, arguments.word("expression"), arguments.text("pattern"), arguments.is_on("force"))?;
            turn.caller.tenant.docroots.overruled_note(&turn.config).into_iter().for_each(|note| turn.notes.add(note));
            Ok(page(turn, content, arguments)?.into())
        },
    ),
    tool(
        "category_content",
        Action::Inspect,
        "Like get_content, but without the documents' instructions, and ignoring exports.",
        &[EXPRESSION, PATTERN],
        |turn, arguments| {
            let content = read::content(turn, arguments.word("expression"), arguments.text("pattern"), true)?;
            Ok(Envelope::from(SelectedContent { instruction: None, ..content }).into())
        },
    ),
    tool(
        "read_resource",
        Action::Essential,
        "Read a URI: guide://lang/rust (content), guide://_help (a command) or guide://$name (a skill).",
        &[required("uri", Kind::Text, ""), MAX_BYTES, CURSOR],
        |turn, arguments| read::outcome(turn, read::act_on(turn, arguments.word("uri"))?, arguments),
    ),
    tool(
        "category_list_files",
        Action::Essential,
        "Every document of a category, whatever its patterns.",
        &[
            required("category", Kind::Text, ""),
            optional("source", Kind::Choice(&["files", "stored"]), ""),
            optional("name", Kind::Text, "Just this one"),
        ],
        list_files,
    ),
    tool(
        "list_skills",
        Action::Essential,
        "The skills, and when to use each.",
        &[optional("verbose", Kind::Boolean, "For the user"), optional("table", Kind::Boolean, "")],
        |turn, arguments| {
            Ok(Envelope::from(skills::catalogue(turn, arguments.is_on("verbose"), arguments.is_on("table"))).into())
        },
    )
    .slow(),
    tool(
        "use_skill",
        Action::Essential,
        "Get a skill's steps.",
        &[required("skill", Kind::Text, ""), optional("args", Kind::Texts, "Options: \"word\" or \"key=value\"")],
        use_skill,
    )
    .slow(),
];

fn use_skill(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let name = arguments.word("skill").trim().trim_start_matches('$');
    let acted = skills::run(turn, name, None, |skill| {
        let mut words =
            options::parse(&arguments.texts("args").unwrap_or_default(), &skill.document.list("argrequired"))
                .map_err(|reason| Failure::argument("args", reason.trim_end_matches('.')))?;
        words.options.extend(words.positional.iter().map(|word| (word.replace('-', "_"), true.into())));
        Ok(skill.run(&turn.scene(), None, &words.options, &turn.caller.dialogue)?)
    });
    acted.map(read::whole)
}

fn list_files(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let category = crate::tools::reading::read::find_category(turn.entry()?, arguments.word("category"))?;
    let is_wanted = |path: &str| arguments.text("name").is_none_or(|name| name == path);
    let row = |path: &str, size: usize, source: &str, description: &str| {
        let mut row =
            json!({"path": path, "size": size, "basename": crate::text::paths::file_name(path), "source": source});
        if !description.is_empty() {
            row["description"] = description.into();
        }
        row
    };
    let (mut rows, scene) = (Vec::new(), turn.scene());
    if arguments.text("source") != Some("stored") {
        let found = scene.of_category(&category.name, |scene| all_files(scene.library, &category.dir));
        found.problems.iter().for_each(|problem| turn.notes.left_out(problem));
        for file in found.files.iter().filter(|file| is_wanted(file.name())) {
            let document = turn.library.read(&file.entry).inspect_err(|problem| turn.notes.left_out(problem));
            rows.extend(document.map(|document| row(file.name(), document.size, "file", document.text("description"))));
        }
    }
    if arguments.text("source") != Some("files") {
        for stored in scene
            .of_category(&category.name, |scene| scene.stored(&category.name))?
            .iter()
            .filter(|stored| is_wanted(&stored.name) || is_wanted(without_template_suffix(&stored.name)))
        {
            let metadata = stored.metadata();
            let mut row = row(
                without_template_suffix(&stored.name),
                stored.content.len(),
                "store",
                metadata.get("description").and_then(|text| text.as_str()).unwrap_or_default(),
            );
            (row["metadata"], row["source_type"], row["source_path"]) =
                (metadata.into(), json!(stored.source_type), json!(stored.source));
            (row["created_at"], row["updated_at"]) = (json!(stored.created_at), json!(stored.updated_at));
            if stored.project != SHARED {
                row["shared"] = false.into();
            }
            rows.push(row);
        }
    }
    done(rows)
}
