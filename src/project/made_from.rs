//! What a cache in memory was made from.

use std::sync::Arc;

use crate::content::source::library::Library;
use crate::os::Evidence;
use crate::store::documents::Stored;
use crate::store::project::ProjectEntry;

pub(crate) struct MadeFrom {
    pub entry: Arc<ProjectEntry>,
    pub library: Arc<Library>,
    pub stored: Vec<Arc<[Stored]>>,
    pub evidence: Evidence,
}
