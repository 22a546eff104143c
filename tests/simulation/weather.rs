//! The clock, and the faults that a request may meet.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use super::scheduler::{Dice, running, seam};
use crate::machine::Millis;
use crate::os::lock;
use crate::session::local::{Alarm, Machinery};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Its configuration is broken, out of reach or read-only, or the store panics.
    Store,
    Disposal,
    /// It is cancelled, or a notification can't be sent.
    Courier,
    /// A row is out of reach, or the answer to a write is lost, or its replica dies.
    Rows,
    /// The database takes longer than a lease lasts.
    Stall,
}

pub struct Weather {
    pub dice: Arc<Dice>,
    clock: AtomicU64,
    /// A fault strikes at one chance in so many; never at 0.
    pub rarity: AtomicUsize,
    /// By the job that met them.
    met: Mutex<BTreeMap<usize, Vec<Fault>>>,
    alarms: Mutex<Vec<(Millis, Weak<Alarm>)>>,
}

impl Weather {
    pub fn new(seed: u64) -> Arc<Self> {
        let (rarity, met, alarms) = Default::default();
        Self { dice: Dice::new(seed), clock: 1_000_000.into(), rarity, met, alarms }.into()
    }

    /// A seam, at which the fault may strike.
    pub fn strikes(&self, fault: Fault) -> bool {
        seam();
        let rarity = self.rarity.load(SeqCst) * if fault == Fault::Stall { 4 } else { 1 };
        let strikes = running().is_some() && rarity > 0 && self.dice.one_in(rarity);
        if strikes {
            self.note(fault);
        }
        strikes
    }

    pub fn note(&self, fault: Fault) {
        running().into_iter().for_each(|job| lock(&self.met).entry(job).or_default().push(fault));
    }

    pub fn take_faults(&self) -> BTreeMap<usize, Vec<Fault>> {
        std::mem::take(&mut lock(&self.met))
    }

    pub fn pass(&self, time: Millis) {
        let now = self.clock.fetch_add(time, SeqCst) + time;
        let due = Vec::from_iter(lock(&self.alarms).extract_if(.., |(deadline, _)| *deadline <= now));
        due.into_iter().filter_map(|(_, alarm)| alarm.upgrade()).for_each(|ring| ring());
    }

    pub fn live_alarms(&self) -> usize {
        lock(&self.alarms).iter().filter(|(_, alarm)| alarm.strong_count() > 0).count()
    }
}

impl Machinery for Weather {
    fn now(&self) -> Millis {
        self.clock.load(SeqCst)
    }

    fn dispose(&self) -> Result<(), String> {
        // Disposals are few, so each gets several chances to fail.
        if (0..4).any(|_| self.strikes(Fault::Disposal)) { Err("a planted failure".into()) } else { Ok(()) }
    }

    fn set_alarm(&self, deadline: Millis, alarm: Weak<Alarm>) -> bool {
        lock(&self.alarms).push((deadline, alarm));
        true
    }
}
