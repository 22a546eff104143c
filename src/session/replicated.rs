//! Interactions kept in PostgreSQL, so that any replica can serve any request. [TEAM-5]

use super::request::{Interactions, Ledger, Visitor};
use super::rows::Replica;
use super::shell::Core;
use super::visit::RowVisit;
use crate::machine::access::Principal;
use crate::machine::{ConnectionId, Input, Millis};
use crate::store::StoreError;

const SWEEP_BATCH: i64 = 256;
const MAX_SWEEP_BATCHES: usize = 100;

/// A handshake connection's use is recorded at most once in this period.
pub(crate) fn touch_period(idle_timeout: Millis) -> Millis {
    (idle_timeout / 10).min(60_000)
}

impl Replica {
    /// Expires what is idle and releases what dead replicas held, where no request comes to do it.
    pub(crate) fn sweep(&self) -> Result<(), StoreError> {
        let (nobody, idle_timeout) = (Principal::default(), self.terms.rules.idle_timeout);
        for _ in 0..MAX_SWEEP_BATCHES {
            let due = self.rows.due(self.rows.now(), SWEEP_BATCH)?;
            if due.is_empty() {
                break;
            }
            for record in due {
                let visit = RowVisit::new(self, &nobody);
                visit.adopt(record)?;
                visit.submit(Input::Sweep);
                visit.outage().map_or(Ok(()), |reason| Err(StoreError::Unavailable(reason)))?;
            }
        }
        self.rows
            .forget_handshakes(self.rows.now().saturating_sub(idle_timeout.saturating_add(touch_period(idle_timeout))))
    }
}

impl Interactions for Replica {
    fn visit(&self, visitor: &Visitor, visit: &mut dyn FnMut(&dyn Ledger)) {
        visit(&RowVisit::new(self, &visitor.principal));
    }

    fn is_in_memory(&self) -> bool {
        false
    }

    fn close(&self, connection: ConnectionId) {
        RowVisit::new(self, &Principal::default()).submit(Input::Closed { connection });
    }

    /// Shutdown ends no interaction, since other replicas go on serving them.
    fn shutdown(&self) {
        self.journal.iter().for_each(|journal| journal.note_shutdown());
    }
}
