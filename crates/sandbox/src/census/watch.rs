//! The kernel's word on which folders have gained or lost a name.

pub(super) use self::platform::Watch;

#[cfg(target_os = "linux")]
mod platform {
    use std::collections::{BTreeSet, HashMap};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;
    use toprope_types::RelPath;

    /// The user's editor needs watches from the same allowance.
    const MAX_FOLDERS: usize = 30_000;

    #[derive(Debug)]
    pub(in crate::census) struct Watch {
        queue: OwnedFd,
        folders: HashMap<i32, RelPath>,
        is_complete: bool,
    }

    impl Watch {
        pub(in crate::census) fn start<'f>(
            root: &Path,
            folders: impl ExactSizeIterator<Item = &'f RelPath>,
        ) -> Option<Self> {
            if folders.len() > MAX_FOLDERS {
                return None;
            }
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let mut watch = Self { queue, folders: HashMap::new(), is_complete: true };
            folders.for_each(|folder| watch.add(root, folder));
            watch.is_complete.then_some(watch)
        }

        pub(in crate::census) fn add(&mut self, root: &Path, folder: &RelPath) {
            let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            let flags = names | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
            match inotify::add_watch(&self.queue, folder.absolute(root), flags) {
                Ok(number) => _ = self.folders.insert(number, folder.clone()),
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => {}
                Err(_) => self.is_complete = false,
            }
        }

        /// The folders that changed since the last call; `None` if some may have been missed.
        pub(in crate::census) fn changed(&mut self) -> Option<BTreeSet<RelPath>> {
            let mut buffer = [MaybeUninit::uninit(); 8192];
            let (mut events, mut changed) =
                (inotify::Reader::new(&self.queue, &mut buffer), BTreeSet::new());
            loop {
                match events.next() {
                    Ok(event) if event.events().contains(ReadFlags::IGNORED) => {
                        _ = self.folders.remove(&event.wd())
                    }
                    // An overflow of the queue names no folder.
                    Ok(event) => _ = changed.insert(self.folders.get(&event.wd())?.clone()),
                    Err(error) => {
                        return (error == Errno::AGAIN && self.is_complete).then_some(changed);
                    }
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::collections::BTreeSet;
    use std::path::Path;

    use toprope_types::RelPath;

    /// There is never one, so the stamps decide.
    #[derive(Debug)]
    pub(in crate::census) enum Watch {}

    impl Watch {
        pub(in crate::census) fn start<'f>(
            _: &Path,
            _: impl Iterator<Item = &'f RelPath>,
        ) -> Option<Self> {
            None
        }

        pub(in crate::census) fn add(&mut self, _: &Path, _: &RelPath) {}

        pub(in crate::census) fn changed(&mut self) -> Option<BTreeSet<RelPath>> {
            None
        }
    }
}
