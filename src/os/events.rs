//! The system's reports of changes in folders.

pub(super) use reports::Events;

/// The kernel queues an event before the edit returns, so no edit is seen late.
#[cfg(target_os = "linux")]
mod reports {
    use nix::sys::inotify::{AddWatchFlags as On, InitFlags, Inotify};

    /// The numbers by which `statfs` names ext2 to ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS, ZFS and
    /// bcachefs. Another machine can change a file system of any other kind, without a report.
    const LOCAL: [u32; 8] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x794C_7630, 0xF2F5_2010, 0x2FC1_2FC1, 0xCA45_1A4E];

    #[derive(Default)]
    pub(crate) struct Events(Option<Inotify>);

    impl Events {
        /// Watches the folder, and returns whether its changes will be reported.
        pub(crate) fn add(&mut self, folder: &std::path::Path) -> bool {
            if !nix::sys::statfs::statfs(folder).is_ok_and(|it| LOCAL.contains(&(it.filesystem_type().0 as u32))) {
                return false;
            }
            if self.0.is_none() {
                self.0 = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok();
            }
            let changes =
                On::IN_MODIFY | On::IN_ATTRIB | On::IN_CREATE | On::IN_DELETE | On::IN_MOVE | On::IN_MOVE_SELF;
            self.0.as_ref().is_some_and(|inotify| inotify.add_watch(folder, changes).is_ok())
        }

        pub(crate) fn drain(&self) -> bool {
            std::iter::from_fn(|| self.0.as_ref()?.read_events().ok()).count() > 0
        }
    }
}

/// Other systems watch nothing, so each request compares every file's stamp.
#[cfg(not(target_os = "linux"))]
mod reports {
    #[derive(Default)]
    pub(crate) struct Events(());

    impl Events {
        pub(crate) fn add(&mut self, _: &std::path::Path) -> bool {
            false
        }

        pub(crate) fn drain(&self) -> bool {
            true
        }
    }
}
