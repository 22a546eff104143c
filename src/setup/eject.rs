//! `mcp-guide eject`: copies a built-in file into the docroot.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::content::source::library::bare_name;
use crate::project::installation::Installation;
use crate::text::paths::normalise;
use crate::text::wording::suggest;

/// Gives the copy, and a warning if the project at `root` will not use it. It never replaces a file. [DOC-1]
pub(crate) fn run(installation: &Installation, root: &Path, path: &str) -> Result<(PathBuf, Option<String>), String> {
    let config = installation.tenant.config.load().map_err(|error| error.to_string())?;
    let library = installation.tenant.library(&config)?;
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
    let warning = is_hidden(installation, root, entry.folder()).then(|| {
        format!(
            "this repository's project file decides `{0}`, so the copy is not served here; move it to .mcp-guide/docs/{0}",
            entry.folder()
        )
    });
    Ok((target, warning))
}

/// [SHARE-2]
fn is_hidden(installation: &Installation, root: &Path, folder: &str) -> bool {
    let layers = installation.project(root).ok().and_then(|project| project.settings().ok()?.layers.clone());
    layers.is_some_and(|layers| layers.decided.has("categories", folder.split('/').next().unwrap_or_default()))
}
