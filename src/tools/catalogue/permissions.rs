//! Where an agent may read and write. It is advice: the server enforces nothing on the agent.

use super::tool::{Tool, done, tool};
use crate::machine::access::Action;
use crate::project::failure::Failure;
use crate::store::paths;
use crate::text::paths::is_absolute;
use crate::tools::context::arguments::{Arguments, Kind, MAX_LIST_ITEMS, Parameter, required};
use crate::tools::context::turn::Turn;
use crate::tools::envelope::Outcome;

const PARAMETERS: &[Parameter] = &[
    required("permission_type", Kind::Choice(&["read", "write"]), ""),
    required("path", Kind::Text, "End a folder with /. A read path is absolute"),
];

pub(crate) const TOOLS: &[Tool] = &[
    tool("add_permission_path", Action::Write, "Allow reading or writing at a path.", PARAMETERS, add),
    tool("remove_permission_path", Action::Write, "Take back such a permission.", PARAMETERS, |turn, arguments| {
        change(turn, arguments, |list, path| list.retain(|held| held != path))?;
        done(format!("`{}` is not among the {} paths now.", arguments.word("path"), arguments.word("permission_type")))
    }),
];

fn add(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (kind, path) = (arguments.word("permission_type"), arguments.word("path"));
    paths::check(path).map_err(|reason| Failure::argument("path", reason))?;
    if kind == "read" && !is_absolute(path) {
        return Err(Failure::argument("path", "a read path is absolute; the project's own folder needs none"));
    }
    change(turn, arguments, |list, path| list.extend(list.iter().all(|held| held != path).then(|| path.into())))?;
    done(format!("`{path}` is among the {kind} paths now."))
}

fn change(turn: &mut Turn<'_>, arguments: &Arguments, change: fn(&mut Vec<String>, &str)) -> Result<(), Failure> {
    turn.save_project(|project, entry| {
        let (key, held) = match arguments.word("permission_type") {
            "read" => ("additional_read_paths", &project.read_paths),
            _ => ("allowed_write_paths", &project.write_paths),
        };
        let mut list = held.clone();
        change(&mut list, arguments.word("path"));
        if list.len() > MAX_LIST_ITEMS.max(held.len()) {
            return Err(Failure::argument(
                "path",
                format_args!("the list holds {MAX_LIST_ITEMS} paths already; allow a folder above them"),
            ));
        }
        entry[key] = list.into();
        Ok(())
    })
}
