//! States that the core can't tell apart are taken for one. That this is so is not assumed: each step is
//! taken again in a `Disguise`, and must come to the same.

use mcp_guide::machine::delivery::Place;
use mcp_guide::machine::probe::Probe;
use mcp_guide::machine::*;

pub const NOW: Millis = 10;

/// `deadline` and `idle_since` move times; `bind` is given a binding and 1 for a current Session, 2 for an outgoing one.
fn renamed(
    mut process: Process,
    deadline: impl Fn(Millis) -> Millis,
    idle_since: impl Fn(Option<Millis>) -> Millis,
    bind: impl Fn(InteractionId, Binding, u64) -> Binding,
) -> Process {
    for it in process.interactions.values_mut() {
        it.last_active = idle_since(it.idle_since());
        let (id, sessions) =
            (it.id, it.current.iter_mut().map(|it| (it, 1)).chain(it.outgoing.as_deref_mut().map(|it| (it, 2))));
        for (session, place) in sessions {
            session.binding = session.binding.map(|binding| bind(id, binding, place));
            let retries =
                session.queue.items.iter_mut().filter_map(|item| {
                    if let Place::Sent { retry_at } = &mut item.place { Some(retry_at) } else { None }
                });
            retries
                .chain(session.schedule.running.iter_mut().filter_map(|running| Some(&mut running.timer.as_mut()?.1)))
                .for_each(|at| *at = deadline(*at));
        }
    }
    if let Probe::Awaiting { deadline: at, .. } = &mut process.probe {
        *at = deadline(*at);
    }
    // By S10, which is checked, the owner is a current Session.
    if let Probe::Creating { owner } | Probe::Queued { owner } | Probe::Awaiting { owner, .. } = &mut process.probe {
        let current = process.interactions.get(&owner.interaction).and_then(|it| it.current.as_ref()?.binding);
        owner.generation = current.map_or(owner.generation, |binding| binding.generation);
    }
    process.index.idle = process.interactions.values().filter_map(|it| Some((it.idle_since()?, it.id))).collect();
    process
}

/// The one state that stands for this one, seen at `now`.
pub fn canonical(process: Process, now: Millis) -> Process {
    let (limit, relative) = (process.rules.idle_timeout, move |at: Millis| (at + NOW).saturating_sub(now));
    let binding = |_, _, place| Binding { generation: Generation(place), root: 1, name: 2 };
    renamed(process, |at| relative(at).max(NOW), |since| since.map_or(NOW, |at| relative(at).max(NOW - limit)), binding)
}

/// Another state that a canonical one stands for: later, with other handles, with what is overdue more so,
/// and with roots that are, or are not, those of its neighbours.
#[derive(Clone, Copy)]
pub struct Disguise(u64);

impl Disguise {
    pub fn nth(number: usize) -> Self {
        Self(number as u64 % 12)
    }

    pub fn now(self) -> Millis {
        NOW + 100 + 7 * self.0
    }

    /// The order of generations turns round.
    fn generation(self, generation: Generation) -> Generation {
        Generation(50 + self.0 - generation.0)
    }

    fn selection(self, id: InteractionId, number: u64) -> u64 {
        20 - number + if self.0.is_multiple_of(2) { 0 } else { 10 * id.0 }
    }

    fn key(self, key: SessionKey) -> SessionKey {
        SessionKey { generation: self.generation(key.generation), ..key }
    }

    pub fn process(self, process: &Process) -> Process {
        let (limit, later) = (process.rules.idle_timeout, move |at: Millis| at + self.now() - NOW);
        let deadline = |at| later(at) - if at == NOW { self.0 % 3 } else { 0 };
        let idle_since = |since: Option<Millis>| {
            since.map_or(self.0, |at| later(at) - if at == NOW - limit { self.0 % 4 } else { 0 })
        };
        let bind = |id, binding: Binding, place| {
            // An outgoing Session's selection may be any.
            let [root, name] =
                if place == 2 { [1 + self.0 / 2 % 2, 1 + self.0 / 4 % 2] } else { [binding.root, binding.name] };
            Binding {
                generation: self.generation(binding.generation),
                root: self.selection(id, root),
                name: self.selection(id, name),
            }
        };
        renamed(process.clone(), deadline, idle_since, bind)
    }

    pub fn event(self, process: &Process, event: &Event) -> Event {
        let mut input = event.input.clone();
        match &mut input {
            Input::DisposalEnded { session, .. } => *session = self.key(*session),
            Input::Request { request, step: Step::Commit { binding } } => {
                let id = process.index.requests[request];
                let [root, name] = [binding.root, binding.name].map(|number| self.selection(id, number));
                *binding = Binding { generation: self.generation(binding.generation), root, name };
            }
            _ => {}
        }
        Event { now: self.now(), input }
    }

    pub fn effect(self, effect: Effect) -> Effect {
        match effect {
            Effect::Answer(Answer::Admitted(key)) => Effect::Answer(Answer::Admitted(self.key(key))),
            Effect::Answer(Answer::Published(key)) => Effect::Answer(Answer::Published(self.key(key))),
            Effect::LogEstablished(key) => Effect::LogEstablished(self.key(key)),
            Effect::Dispose(key) => Effect::Dispose(self.key(key)),
            Effect::DiscardTaskData(key, task) => Effect::DiscardTaskData(self.key(key), task),
            Effect::CreateProbe(key) => Effect::CreateProbe(self.key(key)),
            Effect::StartProbeTimer(at) => Effect::StartProbeTimer(at + self.now() - NOW),
            Effect::Answer(_) | Effect::Forget(_) | Effect::RemoveProbe | Effect::StopProbeTimer => effect,
        }
    }
}
