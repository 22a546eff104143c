//! The safety properties of `spec/properties.md`, as checks of one step.
//!
//! They are written apart from the transitions and call none of them. The models, the fuzz target
//! and `mcp-guide replay` all use them.

use alloc::collections::BTreeSet;

use super::delivery::{Item, Place};
use super::interaction::{Interaction, Session};
use super::lifecycle::Phase;
use super::probe::Probe;
use super::process::Index;
use super::schedule::Running;
use super::switch::Claim;
use super::tasks::{Reply, Topic};
use super::{
    Answer, Channel, ConnectionId, Effect, Era, Event, Input, InteractionId, Named, Process, Refusal, RequestId,
    SessionKey, Step, Transport,
};
use crate::root::Form;

/// One call of `transition`, with all that went in and came out.
pub struct Observed<'a> {
    pub before: &'a Process,
    pub event: &'a Event,
    pub after: &'a Process,
    pub effects: &'a [Effect],
}

pub struct Property {
    pub id: &'static str,
    pub claim: &'static str,
    pub holds: fn(&Observed<'_>) -> bool,
}

pub const PROPERTIES: &[Property] = &[
    Property { id: "S1", claim: "an id has at most one current and one expiring Session", holds: one_of_each },
    Property { id: "S2", claim: "a Session's root, name and era never change", holds: bindings_last },
    Property {
        id: "S3",
        claim: "phases only advance, and an unbound Session outlives no request",
        holds: phases_advance,
    },
    Property {
        id: "S4",
        claim: "no switch passes an expiring Session, and only a publication rebinds",
        holds: switches_wait,
    },
    Property {
        id: "S5",
        claim: "requests are admitted only to the current Session, and stay on it",
        holds: admission_is_current,
    },
    Property {
        id: "S6",
        claim: "disposal starts only when due, and only success clears it",
        holds: disposal_is_orderly,
    },
    Property {
        id: "S7",
        claim: "nothing is admitted past the idle limit, and nothing busy idles out",
        holds: idleness_is_exact,
    },
    Property { id: "S8", claim: "an event for one id changes no other", holds: interactions_are_apart },
    Property {
        id: "S9",
        claim: "there is at most one probe, only on stdio, and its verdict is final",
        holds: one_probe,
    },
    Property {
        id: "S10",
        claim: "sharing needs the secret, from the owner, before the deadline",
        holds: sharing_is_earned,
    },
    Property {
        id: "S11",
        claim: "a deadline exists exactly while the probe is dispatched and unsettled",
        holds: deadline_follows_dispatch,
    },
    Property {
        id: "S12",
        claim: "shorthand resolves only under sharing, and a first bind is never relative",
        holds: paths_need_sharing,
    },
    Property {
        id: "S13",
        claim: "an instruction is in one place, and is dropped only for a reason",
        holds: instructions_are_kept,
    },
    Property {
        id: "S14",
        claim: "a request carries at most one instruction, its own Session's, by the right channel",
        holds: one_instruction,
    },
    Property {
        id: "S15",
        claim: "an instruction is sent at most once plus its retries, and not after its reply",
        holds: sends_are_counted,
    },
    Property { id: "S16", claim: "an interaction's establishment is logged once", holds: established_once },
    Property {
        id: "S17",
        claim: "only enabled tasks of a current Session run, and an unasked reply changes nothing",
        holds: tasks_follow_flags,
    },
    Property {
        id: "S18",
        claim: "the index agrees with the interactions, and each question gets one answer",
        holds: books_balance,
    },
    Property {
        id: "S19",
        claim: "only the same selection is unchanged, and it always is",
        holds: only_the_same_is_unchanged,
    },
];

impl Observed<'_> {
    /// The first property that this step breaks.
    pub fn violation(&self) -> Option<&'static Property> {
        PROPERTIES.iter().find(|property| !(property.holds)(self))
    }

    pub fn answer(&self) -> Option<Answer> {
        self.effects.iter().find_map(|effect| if let Effect::Answer(answer) = effect { Some(*answer) } else { None })
    }

    fn step(&self) -> Option<(RequestId, &Step)> {
        if let Input::Request { request, step } = &self.event.input { Some((*request, step)) } else { None }
    }

    /// The interactions that exist on both sides of the step.
    fn pairs(&self) -> impl Iterator<Item = (&Interaction, &Interaction)> {
        self.before.interactions.values().filter_map(|old| Some((old, self.after.interactions.get(&old.id)?)))
    }

    /// Each Session before the step, and what became of it.
    fn fates(&self) -> impl Iterator<Item = (&Interaction, &Session, Option<&Session>)> {
        self.before.interactions.values().flat_map(move |it| {
            let now = self.after.interactions.get(&it.id);
            it.sessions().map(move |old| {
                let generation = |session: &Session| session.binding.map(|binding| binding.generation);
                let same = |new: &&Session| old.binding.is_none() || generation(old) == generation(new);
                (it, old, now.and_then(|now| now.sessions().find(same)))
            })
        })
    }

    fn is_past_idle_limit(&self, it: &Interaction) -> bool {
        it.sessions().all(|session| session.life.leases.is_empty())
            && self.event.now.saturating_sub(it.last_active) >= self.before.rules.idle_timeout
    }
}

fn session(process: &Process, key: SessionKey) -> Option<&Session> {
    let it = process.interactions.get(&key.interaction)?;
    it.sessions().find(|session| it.key(session) == Some(key))
}

fn current_key(it: &Interaction) -> Option<SessionKey> {
    it.key(it.current.as_ref()?)
}

fn rank(phase: Phase) -> u8 {
    match phase {
        Phase::Unbound => 0,
        Phase::Bound => 1,
        Phase::Draining | Phase::Disposing | Phase::Stalled => 2,
        Phase::Disposed => 3,
    }
}

fn one_of_each(seen: &Observed<'_>) -> bool {
    seen.after.interactions.values().all(|it| {
        it.sessions().next().is_some()
            && it.current.iter().all(|session| rank(session.life.phase) < 2)
            && it.outgoing.iter().all(|session| rank(session.life.phase) == 2 && it.key(session) != current_key(it))
    })
}

fn bindings_last(seen: &Observed<'_>) -> bool {
    seen.pairs().all(|(old, new)| (old.id, old.era, old.connection) == (new.id, new.era, new.connection))
        && seen.fates().all(|(_, old, new)| old.binding.is_none() || new.is_none_or(|new| new.binding == old.binding))
}

fn phases_advance(seen: &Observed<'_>) -> bool {
    seen.fates().all(|(_, old, new)| new.is_none_or(|new| rank(new.life.phase) >= rank(old.life.phase)))
        && seen.after.interactions.values().flat_map(Interaction::sessions).all(|session| {
            let unbound = session.life.phase == Phase::Unbound;
            unbound == session.binding.is_none() && (!unbound || session.life.leases.len() == 1)
        })
}

fn switches_wait(seen: &Observed<'_>) -> bool {
    let blocked = matches!(seen.step(), Some((request, Step::BeginSwitch { .. } | Step::Commit { .. }))
        if seen.before.interaction_of(request).is_some_and(|it| it.outgoing.is_some() || it.ended));
    let chosen =
        seen.step().and_then(|(_, step)| if let Step::Commit { binding } = step { Some(*binding) } else { None });
    (!blocked || seen.answer() == Some(Answer::Refused(Refusal::SessionExpiring)))
        && seen.pairs().all(|(old, new)| {
            let [was, is] = [old, new].map(|it| it.current.as_ref().and_then(|session| session.binding));
            match seen.answer() {
                Some(Answer::Published(key)) if key.interaction == old.id => {
                    is == chosen && was.map(|b| (b.root, b.name)) != is.map(|b| (b.root, b.name))
                }
                _ => is == was || (is.is_none() && new.ended),
            }
        })
}

fn admission_is_current(seen: &Observed<'_>) -> bool {
    let admitted = match (&seen.event.input, seen.answer()) {
        (&Input::Arrive { request, era, named, connection, .. }, Some(Answer::Admitted(key))) => {
            let fits = |it: &Interaction| match (named, era) {
                (Named::Id(id), _) => id == it.id,
                (Named::Unknown, _) => false,
                (Named::Nothing, Era::Handshake) => connection.is_some() && it.connection == connection,
                (Named::Nothing, Era::Modern) => seen.before.rules.use_pwd && it.connection == Some(ConnectionId::PWD),
            };
            let right = seen
                .before
                .interactions
                .get(&key.interaction)
                .is_some_and(|it| fits(it) && it.era == era && current_key(it) == Some(key));
            if !right || !session(seen.after, key).is_some_and(|session| session.is_leased_by(request)) {
                return false;
            }
            Some((key, request))
        }
        _ => None,
    };
    let leaving = match seen.step() {
        Some((request, Step::Finish)) => Some(request),
        Some((request, Step::Commit { .. })) if matches!(seen.answer(), Some(Answer::Published(_))) => Some(request),
        _ => None,
    };
    seen.fates().all(|(it, old, new)| {
        let kept = |request: &RequestId| Some(*request) == leaving || new.is_some_and(|new| new.is_leased_by(*request));
        let earned =
            |request: &RequestId| old.is_leased_by(*request) || admitted == it.key(old).map(|key| (key, *request));
        old.life.leases.iter().all(kept) && new.is_none_or(|new| new.life.leases.iter().all(earned))
    })
}

fn disposal_is_orderly(seen: &Observed<'_>) -> bool {
    let mut started = BTreeSet::new();
    let started_when_due = seen.effects.iter().all(|effect| match *effect {
        Effect::Dispose(key) => {
            session(seen.before, key).is_some_and(|old| old.life.phase != Phase::Disposing)
                && session(seen.after, key)
                    .is_some_and(|new| new.life.phase == Phase::Disposing && new.life.leases.is_empty())
                && started.insert(key)
        }
        _ => true,
    });
    started_when_due
        && seen.fates().all(|(it, old, new)| match (it.key(old), new) {
            (Some(session), None) => {
                old.life.phase == Phase::Disposing && seen.event.input == Input::DisposalEnded { session, ok: true }
            }
            _ => true,
        })
}

fn idleness_is_exact(seen: &Observed<'_>) -> bool {
    let admitted_in_time = match seen.answer() {
        Some(Answer::Admitted(key)) => {
            seen.before.interactions.get(&key.interaction).is_some_and(|it| !it.ended && !seen.is_past_idle_limit(it))
        }
        _ => true,
    };
    admitted_in_time
        && seen.pairs().all(|(old, new)| {
            let told_to_end = match seen.event.input {
                Input::Closed { connection } => old.connection == Some(connection),
                Input::Shutdown => true,
                _ => false,
            };
            let finished =
                matches!(seen.step(), Some((request, Step::Finish)) if old.sessions().any(|s| s.is_leased_by(request)));
            let ended_rightly =
                if old.ended || told_to_end { new.ended } else { !new.ended || seen.is_past_idle_limit(old) };
            ended_rightly && new.last_active == if finished { seen.event.now } else { old.last_active }
        })
}

fn interactions_are_apart(seen: &Observed<'_>) -> bool {
    let concerns = |it: &Interaction| match seen.event.input {
        Input::Sweep => it.is_stalled() || seen.is_past_idle_limit(it),
        Input::Arrive { era, named, connection, .. } => {
            let own = if era == Era::Handshake { connection } else { Some(ConnectionId::PWD) };
            it.era == era
                && (named == Named::Id(it.id) || (named == Named::Nothing && own.is_some() && it.connection == own))
        }
        Input::BeginBind { .. } => false,
        Input::Request { request, .. } | Input::ProbeReply { request, .. } => {
            it.sessions().any(|session| session.is_leased_by(request))
        }
        Input::Closed { connection } => it.connection == Some(connection),
        Input::DisposalEnded { session, .. } => session.interaction == it.id,
        Input::ProbeCreated { .. } | Input::ProbeTimer => {
            seen.before.probe.owner().is_some_and(|owner| owner.interaction == it.id)
        }
        Input::Shutdown => true,
    };
    let born_here = |id: InteractionId| {
        matches!(seen.event.input, Input::BeginBind { fresh, .. } if fresh == id)
            && matches!(seen.answer(), Some(Answer::Granted { .. }))
    };
    seen.before.interactions.values().all(|it| concerns(it) || seen.after.interactions.get(&it.id) == Some(it))
        && seen.after.interactions.keys().all(|id| seen.before.interactions.contains_key(id) || born_here(*id))
}

fn is_settled(probe: Probe) -> bool {
    matches!(probe, Probe::Shared | Probe::NotShared | Probe::Denied)
}

fn one_probe(seen: &Observed<'_>) -> bool {
    let (old, new) = (seen.before.probe, seen.after.probe);
    let starts = old == Probe::Unstarted && new != Probe::Unstarted;
    let first_stdio_bind = old == Probe::Unstarted
        && seen.before.rules.transport == Transport::Stdio
        && seen.effects.iter().any(|effect| matches!(effect, Effect::LogEstablished(_)));
    starts == first_stdio_bind
        && seen.effects.iter().filter(|effect| matches!(effect, Effect::CreateProbe(_))).count() == usize::from(starts)
        && (!is_settled(old) || new == old)
        && (old == Probe::Unstarted
            || (new != Probe::Unstarted && new.owner().is_none_or(|owner| old.owner() == Some(owner))))
}

fn sharing_is_earned(seen: &Observed<'_>) -> bool {
    let owner_is_current = seen
        .after
        .probe
        .owner()
        .is_none_or(|owner| seen.after.interactions.get(&owner.interaction).and_then(current_key) == Some(owner));
    let is_newly_denied = seen.before.probe != Probe::Denied && seen.after.probe == Probe::Denied;
    if is_newly_denied && !matches!(seen.event.input, Input::ProbeReply { matches: false, is_padded: false, .. }) {
        return false;
    }
    if seen.before.probe == Probe::Shared || seen.after.probe != Probe::Shared {
        return owner_is_current;
    }
    let Input::ProbeReply { request, matches: true, .. } = seen.event.input else { return false };
    let owner = match seen.before.probe {
        Probe::Queued { owner } => owner,
        Probe::Awaiting { owner, deadline } if seen.event.now < deadline => owner,
        _ => return false,
    };
    session(seen.before, owner)
        .is_some_and(|session| session.life.phase == Phase::Bound && session.is_leased_by(request))
}

fn deadline_follows_dispatch(seen: &Observed<'_>) -> bool {
    let deadline = |probe| if let Probe::Awaiting { deadline, .. } = probe { Some(deadline) } else { None };
    let dispatched = matches!(seen.step(), Some((request, Step::Sent))
        if seen.before.interaction_of(request).and_then(|it| it.current.as_ref()?.queue.reserved_by(request)).is_some_and(|item| item.topic == Topic::Probe));
    let (old, new) = (deadline(seen.before.probe), deadline(seen.after.probe));
    let due = seen.event.now.saturating_add(seen.before.rules.probe_timeout);
    let right = match (dispatched, new) {
        (true, _) => new == Some(due),
        (false, Some(_)) => new == old,
        (false, None) => old.is_none() || is_settled(seen.after.probe),
    };
    right
        && seen.effects.contains(&Effect::StartProbeTimer(due)) == dispatched
        && seen.effects.contains(&Effect::StopProbeTimer) == (old.is_some() && new.is_none())
}

fn paths_need_sharing(seen: &Observed<'_>) -> bool {
    let Some(Answer::Granted { shared }) = seen.answer() else { return true };
    shared == (seen.before.probe == Probe::Shared)
        && match seen.event.input {
            Input::BeginBind { form, .. } => form == Form::Absolute || (shared && form == Form::Shorthand),
            Input::Request { step: Step::BeginSwitch { form }, .. } => form == Form::Absolute || shared,
            _ => false,
        }
}

/// Whether this reply is the one that the instruction asks for.
fn answers(reply: Reply, topic: Topic) -> bool {
    matches!(
        (reply, topic),
        (Reply::ClientOs, Topic::ClientOs)
            | (Reply::ClientDetail, Topic::ClientDetail)
            | (Reply::WorkflowState, Topic::WorkflowSetup | Topic::WorkflowReminder)
            | (Reply::OpenSpecCli, Topic::OpenSpecCli)
            | (Reply::OpenSpecProject, Topic::OpenSpecProject)
    )
}

fn is_acknowledged(seen: &Observed<'_>, session: &Session, topic: Topic) -> bool {
    seen.answer() == Some(Answer::Expected)
        && matches!(seen.step(), Some((request, Step::Reply { reply, valid: true })) if session.is_leased_by(request) && answers(*reply, topic))
}

fn is_withdrawn(seen: &Observed<'_>, key: Option<SessionKey>, topic: Topic) -> bool {
    seen.effects.iter().any(|effect| matches!(effect, Effect::DiscardTaskData(owner, task) if Some(*owner) == key && task.topics().contains(&topic)))
}

fn instructions_are_kept(seen: &Observed<'_>) -> bool {
    let in_one_place = seen.after.interactions.values().flat_map(Interaction::sessions).all(|session| {
        session.queue.items.iter().all(|item| {
            session.queue.items.iter().filter(|other| other.topic == item.topic).count() == 1
                && !matches!(item.place, Place::Reserved(request) if !session.is_leased_by(request))
        })
    });
    in_one_place
        && seen.fates().all(|(it, old, new)| {
            let Some(new) = new.filter(|new| new.life.phase == Phase::Bound) else { return true };
            old.queue.items.iter().filter(|item| new.queue.item(item.topic).is_none()).all(|item| {
                let spent = !item.topic.is_retried() || item.sends >= seen.before.rules.retries;
                let by_its_carrier = match seen.step() {
                    Some((request, Step::Sent)) => item.place == Place::Reserved(request) && spent,
                    Some((request, Step::Blank)) => item.place == Place::Reserved(request),
                    _ => false,
                };
                let probe_ended = item.topic == Topic::Probe && seen.after.probe.owner().is_none();
                by_its_carrier
                    || probe_ended
                    || is_acknowledged(seen, old, item.topic)
                    || is_withdrawn(seen, it.key(old), item.topic)
            })
        })
}

fn one_instruction(seen: &Observed<'_>) -> bool {
    let Some(Answer::Deliver { topic, earlier_sends, channel }) = seen.answer() else { return true };
    let Some((request, &Step::Collect { extension, is_agent_host, .. })) = seen.step() else { return false };
    let [Some((era, old)), Some((_, new))] = [seen.before, seen.after].map(|process| {
        let it = process.interaction_of(request)?;
        Some((it.era, it.current.as_ref().filter(|session| session.is_leased_by(request))?))
    }) else {
        return false;
    };
    let expected = if era == Era::Modern && extension {
        Channel::Notification
    } else if era == Era::Modern && !is_agent_host && !seen.before.rules.inline_instructions {
        Channel::Meta
    } else {
        Channel::Field
    };
    let restarted = is_withdrawn(seen, seen.before.interaction_of(request).and_then(current_key), topic);
    let first_waiting =
        new.queue.items.iter().find(|item| item.place == Place::Queued || item.place == Place::Reserved(request));
    channel == expected
        && old.queue.reserved_by(request).is_none()
        && (restarted || old.queue.item(topic).is_none_or(|item| !matches!(item.place, Place::Reserved(_))))
        && first_waiting == Some(&Item { topic, place: Place::Reserved(request), sends: earlier_sends })
}

fn sends_are_counted(seen: &Observed<'_>) -> bool {
    seen.fates().all(|(it, old, new)| {
        let Some(new) = new else { return true };
        new.queue.items.iter().all(|item| {
            let allowed = if item.topic.is_retried() { seen.before.rules.retries } else { 0 };
            let earlier = old.queue.item(item.topic).filter(|_| !is_withdrawn(seen, it.key(old), item.topic));
            let follows = match earlier {
                Some(earlier) => {
                    let sent =
                        matches!(seen.step(), Some((request, Step::Sent)) if earlier.place == Place::Reserved(request));
                    let waits = match (earlier.place, item.place) {
                        (Place::Sent { retry_at }, place) => place == earlier.place || seen.event.now >= retry_at,
                        (_, Place::Sent { retry_at }) => {
                            sent && retry_at >= seen.event.now.saturating_add(seen.before.rules.retry_after)
                        }
                        (_, Place::Queued | Place::Reserved(_)) => !sent,
                    };
                    waits && item.sends == earlier.sends.saturating_add(u8::from(sent))
                }
                // A new instruction comes only from a step of the probe or of its own task.
                None if item.topic == Topic::Probe => seen.event.input == Input::ProbeCreated { ok: true },
                None => {
                    let owns = |running: &&Running| running.enabled.task.topics().contains(&item.topic);
                    item.sends == 0 && old.schedule.running.iter().find(owns) != new.schedule.running.iter().find(owns)
                }
            };
            follows && item.sends <= allowed && !is_acknowledged(seen, old, item.topic)
        })
    })
}

fn established_once(seen: &Observed<'_>) -> bool {
    let established = seen
        .pairs()
        .filter(|(old, _)| old.sessions().all(|session| session.binding.is_none()))
        .filter_map(|(_, new)| current_key(new));
    let logged = seen
        .effects
        .iter()
        .filter_map(|effect| if let Effect::LogEstablished(key) = effect { Some(*key) } else { None });
    logged.eq(established)
}

fn tasks_follow_flags(seen: &Observed<'_>) -> bool {
    let only_current = seen.after.interactions.values().flat_map(Interaction::sessions).all(|session| {
        let owned = |item: &Item| {
            item.topic == Topic::Probe
                || session.schedule.running.iter().any(|r| r.enabled.task.topics().contains(&item.topic))
        };
        session.queue.items.iter().all(owned)
            && (session.life.phase == Phase::Bound
                || (session.schedule.running.is_empty() && session.queue.items.is_empty()))
    });
    only_current
        && match seen.step() {
            Some((request, Step::Collect { enabled, .. })) => {
                let current = seen.after.interaction_of(request).and_then(|it| it.current.as_ref());
                current.filter(|session| session.is_leased_by(request) && session.binding.is_some()).is_none_or(
                    |session| {
                        let running = &session.schedule.running;
                        running.len() == enabled.len()
                            && running.iter().all(|running| enabled.contains(&running.enabled))
                    },
                )
            }
            Some((_, Step::Reply { valid, .. })) => {
                (*valid && seen.answer() == Some(Answer::Expected)) || seen.before == seen.after
            }
            _ => true,
        }
}

fn books_balance(seen: &Observed<'_>) -> bool {
    let mut index = Index::default();
    for it in seen.after.interactions.values() {
        let leases = it.sessions().flat_map(|session| &session.life.leases);
        index.requests.extend(leases.map(|request| (*request, it.id)));
        let connection_is_shared =
            it.connection.is_some_and(|connection| index.connections.insert(connection, it.id).is_some());
        if connection_is_shared
            || matches!(it.claim, Claim::Held(request) if index.requests.get(&request) != Some(&it.id))
        {
            return false;
        }
        index.idle.extend(it.idle_since().map(|since| (since, it.id)));
        index.stalled.extend(it.is_stalled().then_some(it.id));
    }
    let asks = matches!(seen.event.input, Input::Arrive { .. } | Input::BeginBind { .. } | Input::ProbeReply { .. })
        || matches!(
            seen.step(),
            Some((_, Step::BeginSwitch { .. } | Step::Commit { .. } | Step::Reply { .. } | Step::Collect { .. }))
        );
    index == seen.after.index
        && seen.effects.iter().filter(|effect| matches!(effect, Effect::Answer(_))).count() == usize::from(asks)
}

fn only_the_same_is_unchanged(seen: &Observed<'_>) -> bool {
    let is_same = match seen.step() {
        Some((request, Step::Commit { binding })) => {
            let current = seen.before.interaction_of(request).and_then(|it| it.current.as_ref()?.binding);
            current.is_some_and(|current| current.root == binding.root && current.name == binding.name)
        }
        _ => false,
    };
    match seen.answer() {
        Some(Answer::Unchanged) => is_same,
        Some(Answer::Published(_)) => !is_same,
        _ => true,
    }
}
