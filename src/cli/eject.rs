//! `mcp-guide eject`: copies a built-in file into the docroot.

use std::fs;
use std::io::Write;

use super::options::Cli;
use super::output::{Exit, print, tell};
use super::terminal::{Terminal, project_root};
use crate::content::source::library::bare_name;
use crate::guide::View;
use crate::text::paths::normalise;
use crate::text::wording::suggest;

/// Never replaces a file. [DOC-1]
pub fn run(cli: &Cli, path: &str) -> Exit {
    let library = Terminal::unbound(cli)?.look(|view| Ok(view.library.clone()))?;
    let path = normalise(path);
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let builtin = library.builtin_folder(folder).unwrap_or_default();
    let entry = builtin
        .iter()
        .find(|entry| !entry.is_folder && (entry.stem() == name || bare_name(entry.name()) == bare_name(name)))
        .ok_or_else(|| {
            let beside = library
                .builtin_folder(&path)
                .or(library.builtin_folder(folder))
                .or(library.builtin_folder(""))
                .unwrap_or_default();
            format!("`{path}` is not a built-in file.{}", suggest(&path, beside.iter().map(|entry| &*entry.path)))
        })?;
    let own = library.entries(folder, entry.stem()).map_err(|problem| problem.to_string())?;
    if let Some(existing) = own.iter().filter(|own| own.shadows(entry)).find_map(|own| own.disk_path()) {
        return Err(format!("{} already replaces it; edit that file, or remove it first", existing.display()));
    }
    let target = library.layers().first().ok_or("there is no docroot")?.join(&*entry.path);
    // Half a file would hide the built-in one, and so would a draft whose name starts like it.
    let draft = target.with_file_name(format!(".{:.16}", crate::os::secret()));
    let written = fs::create_dir_all(target.with_file_name("")).and_then(|()| {
        let mut file = fs::File::create_new(&draft)?;
        file.write_all(entry.builtin_bytes().unwrap_or_default()).and_then(|()| file.sync_all())?;
        crate::os::rename(&draft, &target)
    });
    let _ = fs::remove_file(&draft);
    written.map_err(|error| format!("{}: {error}", target.display()))?;
    if is_hidden_here(cli, entry.folder()) {
        tell(format_args!(
            "mcp-guide: this repository's project file decides `{0}`, so the copy is not served here; move it to .mcp-guide/docs/{0}",
            entry.folder()
        ));
    }
    print(format_args!("{}\n", target.display()))
}

/// [SHARE-2]
fn is_hidden_here(cli: &Cli, folder: &str) -> bool {
    let category = folder.split('/').next();
    let decides = |view: &View<'_>| {
        Ok(view.shared.iter().flat_map(|it| it.decided.names("categories")).any(|name| Some(name.as_str()) == category))
    };
    Terminal::bound(cli, &project_root(None)).and_then(|terminal| terminal.look(decides)).unwrap_or(false)
}
