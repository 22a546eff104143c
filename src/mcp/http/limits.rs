//! How much one caller may ask of the server. [TEAM-4]

use std::collections::HashMap;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{StatusCode, header};
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota, RateLimiter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refusal::TurnedAway;
use crate::machine::access::Principal;
use crate::mcp::METHODS;
use crate::os;
use crate::store::config::Config;

pub(crate) const MAX_STREAMS: usize = 256;
const MAX_HANDSHAKE_CONNECTIONS: usize = 2_000;
/// A rate is averaged over this many seconds, so one burst can use the whole window's allowance.
const WINDOW_SECONDS: u32 = 15;
const LISTS_PER_CALL: u64 = 4;
/// How many requests a second one address may have refused for bad credentials.
const STRANGERS_RATE: u64 = 20;
/// Idle callers are forgotten once a table holds this many.
const PRUNE_AT: usize = 10_000;

/// Requests a second.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    per_caller: u64,
    in_all: u64,
}

impl Rates {
    pub fn of(config: &Config) -> Self {
        Self {
            per_caller: config.limit("http-session-rate-limit").unwrap_or(1_000),
            in_all: config.limit("http-service-rate-limit").unwrap_or(20_000),
        }
    }
}

/// A number of permits for each caller.
#[derive(Default)]
pub(crate) struct Allowances(Mutex<HashMap<Arc<Principal>, Arc<Semaphore>>>);

impl Allowances {
    pub(crate) fn of(&self, caller: &Arc<Principal>, permits: usize) -> Arc<Semaphore> {
        let mut all = os::lock(&self.0);
        if all.len() >= PRUNE_AT {
            all.retain(|_, allowance| Arc::strong_count(allowance) > 1);
        }
        all.entry(caller.clone()).or_insert_with(|| Arc::new(Semaphore::new(permits))).clone()
    }
}

pub(crate) fn take(allowance: &Arc<Semaphore>, what: &str) -> Result<OwnedSemaphorePermit, TurnedAway> {
    let refusal = |_| {
        TurnedAway::new(
            "too_many_open",
            StatusCode::TOO_MANY_REQUESTS,
            &format!("This caller has too many {what}; close one first."),
        )
        .with(header::RETRY_AFTER, "10")
    };
    allowance.clone().try_acquire_owned().map_err(refusal)
}

type Key = (Arc<Principal>, Option<IpAddr>, &'static str);

pub(crate) struct RateLimits {
    calls: DefaultKeyedRateLimiter<Key>,
    others: DefaultKeyedRateLimiter<Key>,
    service: DefaultDirectRateLimiter,
    strangers: DefaultKeyedRateLimiter<Option<IpAddr>>,
    seats: Allowances,
}

fn quota(rate: u64) -> Quota {
    let rate = NonZeroU32::new(rate.min(100_000_000) as u32).unwrap_or(NonZeroU32::MIN);
    Quota::per_second(rate).allow_burst(NonZeroU32::new(rate.get() * WINDOW_SECONDS).unwrap_or(rate))
}

impl RateLimits {
    pub(crate) fn new(rates: Rates) -> Self {
        let (calls, others) = (
            RateLimiter::keyed(quota(rates.per_caller)),
            RateLimiter::keyed(quota(rates.per_caller.saturating_mul(LISTS_PER_CALL))),
        );
        Self {
            calls,
            others,
            service: RateLimiter::direct(quota(rates.in_all)),
            strangers: RateLimiter::keyed(quota(STRANGERS_RATE)),
            seats: Allowances::default(),
        }
    }

    pub(crate) fn check_stranger(&self, address: Option<IpAddr>) -> Result<(), TurnedAway> {
        let text = "Too many requests without a valid token have come from this address; try again.";
        let refusal =
            |_| TurnedAway::new("rate_limited", StatusCode::TOO_MANY_REQUESTS, text).with(header::RETRY_AFTER, "1");
        self.strangers.check_key(&address).map_err(refusal)
    }

    /// The caller's own limit comes first, so that one caller can't use up the service's.
    pub(crate) fn check_rate(
        &self,
        caller: &Arc<Principal>,
        address: Option<IpAddr>,
        method: &'static str,
    ) -> Result<(), TurnedAway> {
        let limiter = if METHODS[..3].contains(&method) { &self.calls } else { &self.others };

        let refusal = |status, text: &str, wait: Duration| {
            TurnedAway::new("rate_limited", status, text).with(header::RETRY_AFTER, &(wait.as_secs() + 1).to_string())
        };
        limiter.check_key(&(caller.clone(), address, method)).map_err(|until| {
            refusal(
                StatusCode::TOO_MANY_REQUESTS,
                "This caller is past http-session-rate-limit; try again.",
                until.wait_time_from(limiter.clock().now()),
            )
        })?;
        self.service.check().map_err(|until| {
            refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                "The server is past http-service-rate-limit; try again.",
                until.wait_time_from(self.service.clock().now()),
            )
        })
    }

    /// Forgets the rates of callers who are at rest.
    pub(crate) fn tidy(&self) {
        self.calls.retain_recent();
        self.others.retain_recent();
        self.strangers.retain_recent();
    }

    pub(crate) fn take_seat(&self, caller: &Arc<Principal>) -> Result<OwnedSemaphorePermit, TurnedAway> {
        take(&self.seats.of(caller, MAX_HANDSHAKE_CONNECTIONS), "open connections")
    }
}

#[cfg(test)]
#[test]
fn a_caller_keeps_its_allowance_while_it_holds_a_permit_and_idle_ones_are_forgotten() {
    let allowances = Allowances::default();
    let of = |number: usize| allowances.of(&Arc::new(Principal { name: number.to_string(), ..Default::default() }), 1);
    let _held = of(0).try_acquire_owned().unwrap();
    (1..=PRUNE_AT).for_each(|number| drop(of(number)));
    assert_eq!((of(0).available_permits(), os::lock(&allowances.0).len()), (0, 2));
}
