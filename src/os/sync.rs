//! Locks.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic is caught at the request boundary, and must not take later requests with it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
