//! Tells whether anything in some folders may have changed, for caches over thousands of files.

use std::path::Path;
use std::time::{Duration, Instant};

/// The system does not report edits behind a symlink or from another machine, so silence is
/// believed only this long.
const TRUST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Watch {
    events: events::Events,
    /// `None` if some folder is not being watched.
    since: Option<Instant>,
}

impl Watch {
    /// Whether nothing changed since the last time this said no. After a no, the caller looks at
    /// its files again, and calls `add` for each folder before it reads there.
    pub fn is_quiet(&mut self) -> bool {
        let quiet = !self.events.drain() && self.since.is_some_and(|since| since.elapsed() < TRUST);
        if !quiet {
            self.since = Some(Instant::now());
        }
        quiet
    }

    /// A folder that does not exist is covered by the nearest one above it that does.
    pub fn add(&mut self, folder: &Path) {
        if !folder.ancestors().find(|folder| folder.is_dir()).is_some_and(|folder| self.events.add(folder)) {
            self.since = None;
        }
    }
}

/// The kernel queues an event before the edit returns, so no edit is seen late.
#[cfg(target_os = "linux")]
mod events {
    use nix::sys::inotify::{AddWatchFlags as On, InitFlags, Inotify};

    #[derive(Default)]
    pub struct Events(Option<Inotify>);

    impl Events {
        pub fn add(&mut self, folder: &std::path::Path) -> bool {
            if self.0.is_none() {
                self.0 = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok();
            }
            let changes =
                On::IN_MODIFY | On::IN_ATTRIB | On::IN_CREATE | On::IN_DELETE | On::IN_MOVE | On::IN_MOVE_SELF;
            self.0.as_ref().is_some_and(|inotify| inotify.add_watch(folder, changes).is_ok())
        }

        pub fn drain(&self) -> bool {
            std::iter::from_fn(|| self.0.as_ref()?.read_events().ok()).count() > 0
        }
    }
}

/// Elsewhere nothing is watched, and each file is looked at in each request.
#[cfg(not(target_os = "linux"))]
mod events {
    #[derive(Default)]
    pub struct Events(());

    impl Events {
        pub fn add(&mut self, _: &std::path::Path) -> bool {
            false
        }

        pub fn drain(&self) -> bool {
            true
        }
    }
}
