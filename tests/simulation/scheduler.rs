//! Real threads, run one at a time in an order that a seed decides.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex};

use crate::os::lock;
use crate::root::sha256_u64;

/// Seeded choices. Only the running thread draws, so their order is decided too.
pub struct Dice(Mutex<u64>);

impl Dice {
    pub fn new(seed: u64) -> Arc<Self> {
        Self(seed.into()).into()
    }

    pub fn below(&self, bound: usize) -> usize {
        let mut state = lock(&self.0);
        *state = sha256_u64(&state.to_le_bytes());
        (*state % bound as u64) as usize
    }

    pub fn one_in(&self, cases: usize) -> bool {
        self.below(cases) == 0
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

struct Baton {
    dice: Arc<Dice>,
    /// A thread gives way at one seam in so many. Rare switches let one request overtake another whole.
    stickiness: usize,
    /// Those that have not finished; the first one runs.
    threads: Mutex<Vec<usize>>,
    passed: Condvar,
}

thread_local! {
    static HELD: RefCell<Option<(Arc<Baton>, usize)>> = const { RefCell::new(None) };
}

impl Baton {
    fn pass(&self, finished: Option<usize>) {
        let mut threads = lock(&self.threads);
        threads.retain(|thread| Some(*thread) != finished);
        if !threads.is_empty() {
            let next = self.dice.below(threads.len());
            threads.swap(0, next);
            self.passed.notify_all();
        }
    }

    fn wait(&self, own: usize) {
        drop(self.passed.wait_while(lock(&self.threads), |threads| threads[0] != own));
    }
}

/// A place where another request may get ahead. It must hold no lock. Outside `together` it does nothing.
pub fn seam() {
    if let Some((baton, own)) = HELD.with_borrow(Clone::clone)
        && baton.dice.one_in(baton.stickiness)
    {
        baton.pass(None);
        baton.wait(own);
    }
}

/// The number of the running job, inside `together`.
pub fn running() -> Option<usize> {
    HELD.with_borrow(|held| held.as_ref().map(|(_, own)| *own))
}

/// Runs so many jobs at once. One that panics gives `None`.
pub fn together<T: Send>(dice: &Arc<Dice>, jobs: usize, job: impl Fn(usize) -> T + Sync) -> Vec<Option<T>> {
    let (stickiness, threads) = (dice.pick(&[1, 2, 5]), Vec::from_iter(0..jobs).into());
    let baton = Arc::new(Baton { dice: dice.clone(), stickiness, threads, passed: Condvar::new() });
    baton.pass(None);
    let run = |own| {
        baton.wait(own);
        HELD.set(Some((baton.clone(), own)));
        let result = catch_unwind(AssertUnwindSafe(|| job(own))).ok();
        HELD.set(None);
        baton.pass(Some(own));
        result
    };
    std::thread::scope(|scope| {
        let others = Vec::from_iter((1..jobs).map(|own| scope.spawn(move || run(own))));
        [run(0)].into_iter().chain(others.into_iter().map(|thread| thread.join().unwrap())).collect()
    })
}
