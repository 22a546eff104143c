//! The docroot, with the built-in library under it, as one tree of files.
//!
//! Folders and files are cached by their stamps: when nothing changed, a read costs one `stat` of
//! each and no parsing. Nothing here writes. [DOC-1]

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use include_dir::{Dir, DirEntry, include_dir};

use super::document::{Document, Origin, with_plain_extensions, without_template_suffix};
use super::guests::{Guests, is_reserved};
use crate::os::{self, Evidence, Stamp};
use crate::repo::tree::Barred;
use crate::text::paths::{below, climbs, is_absolute, join, normalise};
use crate::text::problem::{Problem, ProblemKind};

pub static BUILTIN: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/src/library");

pub(crate) const MAX_DOCUMENT_BYTES: u64 = 16 << 20;
pub(crate) const MAX_FOLDER_ENTRIES: usize = 100_000;
/// Past this size, the cache of parsed files is emptied and fills again.
const MAX_CACHED_BYTES: usize = 128 << 20;
const CACHE_ENTRY_OVERHEAD: usize = 512;

/// Built-in folders that the server itself depends on, and that fill in under any docroot. [DOC-2]
const ALWAYS_BUILTIN: [&str; 2] = ["_system", "_profiles"];

#[derive(Clone, Debug)]
pub struct Entry {
    /// The path is relative to the docroot, with known extensions in lower case.
    pub path: Arc<str>,
    pub is_folder: bool,
    source: Location,
}

#[derive(Clone, Debug)]
enum Location {
    Disk(Arc<Path>),
    Link(Arc<Path>),
    Builtin(&'static [u8], Arc<OnceLock<Arc<Document>>>),
    /// A repository's file, whose path is known to stay inside the repository.
    Guest(Arc<Path>),
    /// A repository's link that must not be followed.
    Barred(Arc<Path>, Barred),
}

impl Entry {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    pub fn builtin_bytes(&self) -> Option<&'static [u8]> {
        if let Location::Builtin(bytes, _) = self.source { Some(bytes) } else { None }
    }

    pub fn disk_path(&self) -> Option<&Path> {
        match &self.source {
            Location::Disk(path) | Location::Link(path) | Location::Guest(path) | Location::Barred(path, _) => {
                Some(path)
            }
            Location::Builtin(..) => None,
        }
    }

    pub(crate) fn is_guests(&self) -> bool {
        matches!(self.source, Location::Guest(_) | Location::Barred(..))
    }

    /// Whether the entry links to a folder above itself, so that a walk through it would never end.
    pub fn links_to_an_ancestor(&self) -> bool {
        matches!(&self.source, Location::Link(path) if os::resolve_links(&path.with_file_name("")).starts_with(os::resolve_links(path)))
    }

    /// The name up to its first dot.
    pub fn stem(&self) -> &str {
        self.name().split('.').next().unwrap_or_default()
    }

    /// Whether this file takes the place of `other`, which is in the same folder of a lower layer.
    pub fn shadows(&self, other: &Self) -> bool {
        self.is_folder == other.is_folder
            && if self.is_folder { self.path == other.path } else { bare_name(self.name()) == bare_name(other.name()) }
    }
}

/// A file's name without a template's suffix and `.md`. A profile is the same under either of YAML's endings. [DOC-1]
pub(crate) fn bare_name(name: &str) -> std::borrow::Cow<'_, str> {
    let name = without_template_suffix(name);
    match name.strip_suffix(".yml") {
        Some(stem) => format!("{stem}.yaml").into(),
        None => name.strip_suffix(".md").unwrap_or(name).into(),
    }
}

#[derive(Default)]
struct ParsedFiles {
    folders: HashMap<PathBuf, (Stamp, Arc<[Entry]>)>,
    files: HashMap<Arc<Path>, (Stamp, Arc<Document>)>,
    bytes: usize,
}

impl ParsedFiles {
    fn make_room(&mut self, bytes: usize) {
        self.bytes += bytes + CACHE_ENTRY_OVERHEAD;
        if self.bytes > MAX_CACHED_BYTES {
            *self = Self::default();
        }
    }
}

type BuiltinFolders = HashMap<&'static str, Arc<[Entry]>>;

pub struct Library {
    /// Docroots, the topmost first.
    layers: Vec<PathBuf>,
    allowed: Vec<PathBuf>,
    use_builtin: bool,
    cache: Arc<Mutex<ParsedFiles>>,
    builtin: Arc<OnceLock<BuiltinFolders>>,
    /// During `recording`, this collects the files and folders that are looked at.
    evidence: Option<Arc<Mutex<Evidence>>>,
    /// A repository's layers lie between the docroots and the built-in library, and have their own cache.
    guests: Option<(Arc<Guests>, Arc<Mutex<ParsedFiles>>)>,
}

impl Library {
    pub fn new(layers: Vec<PathBuf>, allowed: Vec<PathBuf>, use_builtin: bool) -> Self {
        Self {
            layers,
            allowed,
            use_builtin,
            cache: Arc::default(),
            builtin: Arc::default(),
            evidence: None,
            guests: None,
        }
    }

    /// The same library, with the same caches.
    fn again(&self) -> Self {
        let Self { layers, allowed, cache, builtin, evidence, guests, .. } = self;
        let (layers, allowed, cache, builtin) = (layers.clone(), allowed.clone(), cache.clone(), builtin.clone());
        Self { layers, allowed, cache, builtin, evidence: evidence.clone(), guests: guests.clone(), ..*self }
    }

    pub(crate) fn with_guests(&self, guests: Guests) -> Self {
        Self { guests: Some((guests.into(), Arc::default())), ..self.again() }
    }

    pub(crate) fn without_docroots(&self) -> Self {
        Self { layers: Vec::new(), allowed: Vec::new(), ..self.again() }
    }

    pub(crate) fn guests(&self) -> Option<&Guests> {
        self.guests.as_ref().map(|(guests, _)| &**guests)
    }

    /// Runs `make`, and also returns the evidence of which files and folders it looked at.
    pub(crate) fn recording<T>(&self, make: impl FnOnce(&Self) -> T) -> (T, Evidence) {
        let recorder = Self { evidence: Some(Arc::default()), ..self.again() };
        let made = make(&recorder);
        (made, recorder.evidence.map(|evidence| std::mem::take(&mut *os::lock(&evidence))).unwrap_or_default())
    }

    /// Every look at the disk goes through here.
    fn metadata(&self, path: &Path) -> io::Result<fs::Metadata> {
        match &self.evidence {
            Some(evidence) => os::lock(evidence).note_followed(path),
            None => fs::metadata(path),
        }
    }

    /// Returns the entry's stamp, or `None` if the entry is not on disk or can't be looked at.
    pub(crate) fn stamp(&self, entry: &Entry) -> Option<Stamp> {
        let path = entry.disk_path().filter(|_| !matches!(entry.source, Location::Barred(..)))?;
        Some(Stamp::of(&self.metadata(path).ok()?))
    }

    pub fn layers(&self) -> &[PathBuf] {
        &self.layers
    }

    /// A docroot that the Python program installed is complete in itself. [DOC-2]
    pub fn serves_builtin(&self) -> bool {
        self.use_builtin && !self.layers.iter().any(|layer| self.metadata(&layer.join(".version")).is_ok())
    }

    /// The entries of a folder whose names start with `prefix`, sorted by name. A folder that does
    /// not exist is empty. Hidden files and `.orig` backups are not listed.
    pub fn entries(&self, folder: &str, prefix: &str) -> Result<Vec<Entry>, Problem> {
        self.entries_for(folder, prefix, false)
    }

    /// With `is_name`, only `prefix` itself and its extensions are wanted, so `note7` need not look at `note70`.
    pub(crate) fn entries_for(&self, folder: &str, prefix: &str, is_name: bool) -> Result<Vec<Entry>, Problem> {
        let folder = normalise(folder);
        // A file with another ending may hide one that starts with `prefix`, so the whole family is looked at.
        let family = prefix.split('.').next().unwrap_or_default();
        let is_in_range = |entry: &&Entry| {
            entry.name().strip_prefix(family).is_some_and(|rest| !is_name || rest.bytes().next() <= Some(b'.'))
        };
        let mut found: Vec<Entry> = Vec::new();
        let mut add = |listing: &[Entry]| {
            let first = listing.partition_point(|entry| entry.name() < family);
            let above = found.len();
            for entry in listing[first..].iter().take_while(is_in_range) {
                let mut entry = entry.clone();
                if let Location::Link(path) = &entry.source {
                    entry.is_folder = self.metadata(path).is_ok_and(|metadata| metadata.is_dir());
                }
                if !found[..above].iter().any(|upper| upper.shadows(&entry)) {
                    found.push(entry);
                }
            }
        };
        for layer in &self.layers {
            add(&self.list(layer, &folder)?);
        }
        for layer in self.guests().iter().flat_map(|guests| &guests.layers) {
            add(&self.list_guests(layer, &folder, family)?);
        }
        if let Some(listing) = self.builtin_folder(&folder)
            && (ALWAYS_BUILTIN.contains(&folder.split('/').next().unwrap_or_default()) || self.serves_builtin())
        {
            add(listing);
        }
        found.retain(|entry| entry.name().starts_with(prefix));
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }

    pub fn folders(&self, folder: &str) -> Vec<Entry> {
        self.entries(folder, "").unwrap_or_default().into_iter().filter(|entry| entry.is_folder).collect()
    }

    /// The file at `path` plus the first of `endings` that exists.
    pub fn find<'a>(&self, path: &str, endings: impl IntoIterator<Item = &'a str>) -> Result<Option<Entry>, Problem> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let name = with_plain_extensions(name);
        let entries = self.entries(folder, &name)?;
        let with =
            |ending| entries.iter().find(|entry| !entry.is_folder && entry.name().strip_prefix(&name) == Some(ending));
        Ok(endings.into_iter().find_map(with).cloned())
    }

    pub fn builtin_folder(&self, folder: &str) -> Option<&[Entry]> {
        // The index is built on first need, and checking the top folder first spares most requests that cost.
        let top = folder.split('/').next().unwrap_or_default();
        if !top.is_empty() && !BUILTIN.dirs().any(|dir| dir.path().as_os_str() == top) {
            return None;
        }
        let index = self.builtin.get_or_init(|| {
            let mut index = HashMap::new();
            index_builtin(&BUILTIN, &mut index);
            index
        });
        index.get(folder).map(|listing| &**listing)
    }

    pub fn read(&self, entry: &Entry) -> Result<Arc<Document>, Problem> {
        let path = match &entry.source {
            Location::Builtin(bytes, parsed) => {
                return Ok(parsed
                    .get_or_init(|| Arc::new(Document::parse(&String::from_utf8_lossy(bytes), Origin::Builtin)))
                    .clone());
            }
            Location::Disk(path) | Location::Link(path) | Location::Guest(path) => path,
            Location::Barred(_, barred) => return Err(barred.problem(&entry.path)),
        };
        let cache = self.guests.as_ref().filter(|_| entry.is_guests()).map_or(&self.cache, |(_, cache)| cache);
        let unreadable = |error: io::Error| Problem::io(&entry.path, &error);
        let metadata = self.metadata(path).map_err(unreadable)?;
        let stamp = Stamp::of(&metadata);
        if let Some((_, document)) = os::lock(cache).files.get(path).filter(|(known, _)| *known == stamp) {
            return Ok(document.clone());
        }
        let settled = stamp.is_settled();
        let real = if entry.is_guests() { path.to_path_buf() } else { self.confine(path, &entry.path)? };
        let text = os::read_text(&real, MAX_DOCUMENT_BYTES).map_err(unreadable)?;
        let mut document =
            Document::parse(&text, Origin::File(real, metadata.modified().map_or(0.0, os::unix_seconds)));
        document.is_guests = entry.is_guests();
        let document = Arc::new(document);
        if settled {
            let mut cache = os::lock(cache);
            cache.make_room(text.len());
            cache.files.insert(path.clone(), (stamp, document.clone()));
        }
        Ok(document)
    }

    /// The path without symlinks, if that is inside a docroot or an allowed folder. [DOC-3]
    pub fn confine(&self, path: &Path, shown: &str) -> Result<PathBuf, Problem> {
        let real = os::resolve_links(path);
        let inside = self.layers.iter().chain(&self.allowed).any(|folder| real.starts_with(os::resolve_links(folder)));
        if inside && !real.components().any(|part| part == std::path::Component::ParentDir) {
            Ok(real)
        } else {
            Err(Problem::new(
                ProblemKind::Outside,
                shown,
                "it leads outside the docroot; start the server with --allow-docs FOLDER to serve from there",
            ))
        }
    }

    fn list(&self, layer: &Path, folder: &str) -> Result<Arc<[Entry]>, Problem> {
        let path = layer.join(folder);
        let metadata = match self.metadata(&path) {
            Ok(metadata) if metadata.is_dir() => metadata,
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Err(Problem::io(folder, &error));
            }
            // The refusal is the same whether or not the folder exists, so it reveals nothing about the disk.
            _ if folder.starts_with(['/', '.']) => return self.confine(&path, folder).map(|_| Arc::default()),
            _ => return Ok(Arc::default()),
        };
        listing(&self.cache, &path, folder, Stamp::of(&metadata), || self.confine(&path, folder).map(drop))
    }

    /// Lists a repository's layer. Only names that start with `family` are kept, since each link costs a disk lookup.
    fn list_guests(&self, layer: &str, folder: &str, family: &str) -> Result<Vec<Entry>, Problem> {
        let Some((guests, cache)) = self.guests.as_ref().filter(|_| !is_absolute(folder) && !climbs(folder)) else {
            return Ok(Vec::new());
        };
        let (top, mut visit, asked) = (&guests.tree.top, guests.tree.visit(), normalise(&join(layer, folder)));
        let listed = match visit.admit_own(&asked) {
            Ok(place) if place.is_folder => {
                let path = top.join(&place.real);
                let stamp =
                    visit.evidence.note(&path).map(|it| Stamp::of(&it)).map_err(|error| Problem::io(folder, &error));
                let listed = listing(cache, &top.join(&asked), folder, stamp?, || Ok(()))?;
                let vet = |entry: &Entry| {
                    let (on_disk, name) = (entry.disk_path()?, entry.disk_path()?.file_name()?.to_str()?);
                    let found = match entry.source {
                        Location::Disk(_) if place.real == asked => Ok((Arc::from(on_disk), entry.is_folder)),
                        _ => visit.admit(&join(&place.real, name)).and_then(|to| match below(&place.real, &to.real) {
                            Some(_) => Err(Barred::Circle),
                            None => Ok((top.join(to.real).into(), to.is_folder)),
                        }),
                    };
                    let is_folder = found.as_ref().is_ok_and(|(_, is_folder)| *is_folder);
                    let source = found
                        .map_or_else(|why| Location::Barred(on_disk.into(), why), |(path, _)| Location::Guest(path));
                    Some(Entry { path: entry.path.clone(), is_folder, source })
                };
                let is_off =
                    |entry: &Entry| is_reserved(&entry.path) || guests.disabled.contains(&join(layer, &entry.path));
                listed.iter().filter(|it| it.name().starts_with(family) && !is_off(it)).filter_map(vet).collect()
            }
            // A bad link must not hide the layers below, so it is skipped. `check` reports it.
            Ok(_) | Err(_) => Vec::new(),
        };
        self.evidence.iter().for_each(|evidence| os::lock(evidence).absorb(&visit.evidence));
        Ok(listed)
    }
}

/// Lists a folder, from the cache if its stamp is unchanged. `may_list` must pass before the disk is read.
fn listing(
    cache: &Mutex<ParsedFiles>,
    path: &Path,
    folder: &str,
    stamp: Stamp,
    may_list: impl FnOnce() -> Result<(), Problem>,
) -> Result<Arc<[Entry]>, Problem> {
    if let Some((_, listing)) = os::lock(cache).folders.get(path).filter(|(known, _)| *known == stamp) {
        return Ok(listing.clone());
    }
    let settled = stamp.is_settled();
    may_list()?;
    let listing: Arc<[Entry]> = read_folder(path, folder).map_err(|error| Problem::io(folder, &error))?.into();
    if settled {
        let mut cache = os::lock(cache);
        cache.make_room(listing.len() * CACHE_ENTRY_OVERHEAD);
        cache.folders.insert(path.into(), (stamp, listing.clone()));
    }
    Ok(listing)
}

fn read_folder(path: &Path, folder: &str) -> io::Result<Vec<Entry>> {
    let mut listing = Vec::new();
    for item in fs::read_dir(path)? {
        let item = item?;
        let (kind, name) = (item.file_type()?, item.file_name());
        let name = name.to_string_lossy();
        if !kind.is_dir() && (name.starts_with('.') || name.ends_with(".orig")) {
            continue;
        }
        if listing.len() == MAX_FOLDER_ENTRIES {
            return Err(io::Error::new(
                ErrorKind::FileTooLarge,
                format!("it has more than {MAX_FOLDER_ENTRIES} entries; split it"),
            ));
        }
        let name = if kind.is_dir() { name.into_owned() } else { with_plain_extensions(&name) };
        let source =
            if kind.is_symlink() { Location::Link(item.path().into()) } else { Location::Disk(item.path().into()) };
        listing.push(Entry { path: join(folder, &name).into(), is_folder: kind.is_dir(), source });
    }
    listing.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(listing)
}

fn index_builtin(dir: &'static Dir<'static>, index: &mut HashMap<&'static str, Arc<[Entry]>>) {
    let entry = |item: &'static DirEntry<'static>| Entry {
        path: item.path().to_string_lossy().into(),
        is_folder: item.as_dir().is_some(),
        source: Location::Builtin(item.as_file().map_or(&[], |file| file.contents()), Arc::default()),
    };
    let mut listing: Vec<Entry> = dir.entries().iter().map(entry).collect();
    listing.sort_by(|a, b| a.path.cmp(&b.path));
    index.insert(dir.path().to_str().unwrap_or_default(), listing.into());
    dir.dirs().for_each(|below| index_builtin(below, index));
}
