//! The lock around `transition`, and the guards that release what a request holds.
//!
//! This file has no tokio and no rule in it. The loom tests include it as it is, with their own
//! `super::sync`.

use std::mem;
use std::panic::catch_unwind;

use super::sync::{Mutex, lock};
use crate::machine::{Answer, Effect, Event, Input, Millis, Process, RequestId, Rules, Step, transition};

/// Everything outside the rules.
pub(crate) trait World {
    fn now(&self) -> Millis;

    /// Sees each step, in order, while the lock is held.
    fn record(&self, _event: &Event, _effects: &[Effect]) {}

    /// Called when a transition has panicked and lost the state. The process must stop, since serving on would silently
    /// forget every Session. [LIFE-12]
    fn halt(&self) -> ! {
        std::process::abort()
    }
    /// Runs an effect, outside the lock. Its outcome, if it has one, is the next input.
    fn perform(&self, effect: Effect) -> Option<Input>;
}

/// Where a request sends its inputs.
pub(crate) trait Core {
    fn submit(&self, input: Input) -> Option<Answer>;
}

pub(crate) struct Shell<W> {
    process: Mutex<Process>,
    transition: Transition,
    pub world: W,
}

type Transition = fn(Process, Event) -> (Process, Vec<Effect>);

impl<W: World> Shell<W> {
    pub(crate) fn new(rules: Rules, world: W) -> Self {
        Self::running(transition, rules, world)
    }

    /// Builds a shell around any transition function. Only tests pass one other than the real one.
    pub(crate) fn running(transition: Transition, rules: Rules, world: W) -> Self {
        Self { process: Mutex::new(Process::new(rules)), transition, world }
    }

    pub(crate) fn inspect<T>(&self, look: impl FnOnce(&Process) -> T) -> T {
        look(&lock(&self.process))
    }
}

impl<W: World> Core for Shell<W> {
    /// Returns once every effect, and every effect of their outcomes, has run.
    fn submit(&self, input: Input) -> Option<Answer> {
        let effects = {
            let mut process = lock(&self.process);
            // The clock is read under the lock, so that time never runs backwards between events.
            let event = Event { now: self.world.now(), input };
            let placeholder = Process::new(process.rules);
            let (transition, before) = (self.transition, mem::replace(&mut *process, placeholder));
            let (next, effects) =
                catch_unwind(|| transition(before, event.clone())).unwrap_or_else(|_| self.world.halt());
            *process = next;
            self.world.record(&event, &effects);
            effects
        };
        let mut answer = None;
        for effect in effects {
            if let Effect::Answer(given) = effect {
                answer = Some(given);
            } else if let Some(outcome) = self.world.perform(effect) {
                self.submit(outcome);
            }
        }
        answer
    }
}

/// Raises a step when dropped, so that a cancelled or panicking request releases what it held.
pub(crate) struct Guard<'a, C: Core + ?Sized> {
    core: &'a C,
    request: RequestId,
    on_drop: Option<Step>,
}

impl<'a, C: Core + ?Sized> Guard<'a, C> {
    /// Covers a whole request, and with it the lease on its Session.
    pub(crate) fn lease(core: &'a C, request: RequestId) -> Self {
        Self { core, request, on_drop: Some(Step::Finish) }
    }

    /// Covers a bind or switch that was granted.
    pub(crate) fn claim(&self) -> Self {
        Self { core: self.core, request: self.request, on_drop: Some(Step::Abort) }
    }

    /// Covers an instruction that the request was told to deliver.
    pub(crate) fn reservation(&self) -> Self {
        Self { core: self.core, request: self.request, on_drop: Some(Step::SendFailed) }
    }

    pub(crate) fn step(&self, step: Step) -> Option<Answer> {
        self.core.submit(Input::Request { request: self.request, step })
    }

    /// Ends the guard with `step`, in place of the one it would raise when dropped.
    pub(crate) fn settle(mut self, step: Step) -> Option<Answer> {
        self.on_drop = None;
        self.step(step)
    }
}

impl<C: Core + ?Sized> Drop for Guard<'_, C> {
    fn drop(&mut self) {
        if let Some(step) = self.on_drop.take() {
            self.step(step);
        }
    }
}
