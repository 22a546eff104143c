//! One Session's queue of instructions: `spec/delivery.md`.
//!
//! An instruction is a [`Topic`]; its text is rendered only when a request carries it. A queue
//! holds each topic once, which is also its bound. [SEND-7]

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::tasks::Topic;
use super::{Channel, Era, Millis, RequestId, Rules};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Place {
    Queued,
    Reserved(RequestId),
    /// Sent, and still waiting for the reply that acknowledges it.
    Sent {
        retry_at: Millis,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Item {
    pub topic: Topic,
    pub place: Place,
    pub sends: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Queue {
    pub items: Vec<Item>,
}

impl Queue {
    pub fn item(&self, topic: Topic) -> Option<&Item> {
        self.items.iter().find(|item| item.topic == topic)
    }

    pub fn reserved_by(&self, request: RequestId) -> Option<&Item> {
        self.items.iter().find(|item| item.place == Place::Reserved(request))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Enqueue(Topic),
    Reserve { request: RequestId, now: Millis },
    Sent { request: RequestId, retry_at: Millis, retries: u8 },
    Return { request: RequestId },
    Acknowledge(Topic),
    Withdraw(Topic),
    Expire,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Carry { topic: Topic, earlier_sends: u8 },
    Dispatched(Topic),
}

#[must_use = "the caller must run every effect"]
pub fn transition(mut queue: Queue, event: Event) -> (Queue, Vec<Effect>) {
    let mut effects = Vec::new();
    match event {
        Event::Enqueue(topic) => {
            if queue.item(topic).is_none() {
                let behind = queue.items.iter().position(|item| item.topic.priority() < topic.priority());
                let item = Item { topic, place: Place::Queued, sends: 0 };
                queue.items.insert(behind.unwrap_or(queue.items.len()), item);
            }
        }
        // One instruction a request, and one request an instruction. [SEND-1] [SEND-5]
        Event::Reserve { request, now } => {
            if queue.reserved_by(request).is_none() {
                requeue_unanswered(&mut queue, now);
                if let Some(item) = queue.items.iter_mut().find(|item| item.place == Place::Queued) {
                    item.place = Place::Reserved(request);
                    effects.push(Effect::Carry { topic: item.topic, earlier_sends: item.sends });
                }
            }
        }
        // Delivery is not acknowledgement. [SEND-6]
        Event::Sent { request, retry_at, retries } => queue.items.retain_mut(|item| {
            if item.place != Place::Reserved(request) {
                return true;
            }
            effects.push(Effect::Dispatched(item.topic));
            let again = item.topic.is_retried() && item.sends < retries;
            item.sends = item.sends.saturating_add(1);
            item.place = Place::Sent { retry_at };
            again
        }),
        // A reserved instruction never left its position in the queue, so it keeps its place. [SEND-5]
        Event::Return { request } => {
            for item in queue.items.iter_mut().filter(|item| item.place == Place::Reserved(request)) {
                item.place = Place::Queued;
            }
        }
        Event::Acknowledge(topic) | Event::Withdraw(topic) => queue.items.retain(|item| item.topic != topic),
        Event::Expire => queue = Queue::default(),
    }
    (queue, effects)
}

/// Queues unanswered instructions again, but only if nothing else is queued, so a retry never overtakes a first send.
fn requeue_unanswered(queue: &mut Queue, now: Millis) {
    if queue.items.iter().all(|item| item.place != Place::Queued) {
        for item in &mut queue.items {
            if matches!(item.place, Place::Sent { retry_at } if now >= retry_at) {
                item.place = Place::Queued;
            }
        }
    }
}

/// When an instruction dispatched `now` is due again. [SEND-6]
pub fn retry_at(now: Millis, rules: &Rules) -> Millis {
    let earliest = now.saturating_add(rules.retry_after);
    earliest.checked_next_multiple_of(rules.retry_period).unwrap_or(earliest)
}

/// Chooses the one channel by which a response carries its instruction. [SEND-2] [SEND-3] [SEND-4] [SEND-8]
pub fn channel(era: Era, extension: bool, inline: bool) -> Channel {
    match (era, extension, inline) {
        (Era::Handshake, _, _) | (Era::Modern, false, true) => Channel::Field,
        (Era::Modern, true, _) => Channel::Notification,
        (Era::Modern, false, false) => Channel::Meta,
    }
}
