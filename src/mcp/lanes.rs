//! Limits how many threads one tenant's calls may hold. Further calls wait here without a thread, so that one tenant's
//! saves can't stall another's reads. [TEAM-11]

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::os;
use crate::project::failure::Failure;

const READS_AT_ONCE: usize = 8;
const WRITES_AT_ONCE: usize = 4;
const MAX_WAITING: usize = 10_000;
const MAX_WAIT: Duration = Duration::from_secs(20);

/// Lanes are keyed by tenant and by whether the call may write. The auth file bounds the number of tenants.
#[derive(Default)]
pub(crate) struct Lanes(Mutex<HashMap<(String, bool), Arc<Lane>>>);

struct Lane {
    places: Arc<Semaphore>,
    /// How many calls have found the store out of reach.
    outages: AtomicUsize,
}

pub(crate) struct LanePlace {
    lane: Arc<Lane>,
    _permit: OwnedSemaphorePermit,
}

impl Lanes {
    pub(crate) async fn enter(&self, tenant: &str, may_write: bool) -> Result<LanePlace, Failure> {
        let new = || Lane {
            places: Semaphore::new(if may_write { WRITES_AT_ONCE } else { READS_AT_ONCE }).into(),
            outages: 0.into(),
        };
        let lane = os::lock(&self.0).entry((tenant.into(), may_write)).or_insert_with(|| new().into()).clone();
        let (outages, busy) =
            (lane.outages.load(Relaxed), || Failure::unavailable("Too many calls are waiting their turn; try again."));
        if Arc::strong_count(&lane) > MAX_WAITING {
            return Err(busy());
        }
        let permit = tokio::time::timeout(MAX_WAIT, lane.places.clone().acquire_owned())
            .await
            .map_err(|_| busy())?
            .map_err(|_| busy())?;
        // Calls that queued behind an outage fail at once, or each would wait for the same timeout in turn. [TEAM-8]
        match lane.outages.load(Relaxed) == outages {
            true => Ok(LanePlace { lane, _permit: permit }),
            false => {
                Err(Failure::unavailable("The store did not answer the call before this one; try again in a moment."))
            }
        }
    }
}

impl LanePlace {
    pub(crate) fn note_outage(&self) {
        self.lane.outages.fetch_add(1, Relaxed);
    }
}
