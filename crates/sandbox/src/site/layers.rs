//! The layers that take a command's writes, from their set-up to the proposal that they seal into.

use std::sync::Arc;
use std::time::SystemTime;

use cap_std::fs::MetadataExt;
use toprope_types::{ChangeSet, CommandLimits, RelPath};

use super::{Folder, Site, Staging, scan};
use crate::error::Doing;
use crate::git::Marks;
use crate::hidden::Masks;
use crate::mirror::{Harvest, Mirror, Purpose, Snapshot};
use crate::proposal::Contents;
use crate::state::{COPIES, Lease};
use crate::tree::{Tree, folder_name};
use crate::{Error, Proposal, View, disk, git, landing};

/// The stage's side of a [`Site`].
#[derive(Debug)]
pub(crate) struct Layers {
    source: Source,
    lease: Lease,
    upper: Tree,
    marks: Marks,
    limits: CommandLimits,
    /// A file of the user's that changes after this was changed by someone else.
    started: SystemTime,
}

/// What a [`Staging`] needs besides the upper layer.
#[derive(Debug)]
enum Source {
    Overlay,
    Copy { mirror: Mirror, slot: Lease },
    InPlace(Snapshot),
}

impl Source {
    fn new(view: &View, staging: Staging, masks: &Masks) -> Result<Self, Error> {
        let (state, root) = (&view.0.state, view.root().display());
        Ok(match staging {
            Staging::Overlay => Self::Overlay,
            Staging::Copy => {
                let copy = |slot: Lease| {
                    Ok(Self::Copy {
                        mirror: Mirror::sync(view, &slot.dir, Purpose::Work, masks)?,
                        slot,
                    })
                };
                state.slot(COPIES).and_then(copy).doing("copy", root)?
            }
            Staging::InPlace if view.locate(state.path()).is_some() => {
                let problem = "holds toprope's state, which a command could destroy. Set \
                    XDG_STATE_HOME to a folder outside it.";
                return Err(Error::unusable(root, problem));
            }
            Staging::InPlace if view.0.private.iter().any(|file| view.locate(file).is_some()) => {
                let problem = "holds the state database, which a command could change. Give \
                    --state-db a file outside it.";
                return Err(Error::unusable(root, problem));
            }
            Staging::InPlace => {
                let locked = state.try_lock(&view.0.tree)?;
                landing::recover(view, &locked)?;
                Self::InPlace(
                    Snapshot::take(view, locked, masks).doing("take a snapshot of", root)?,
                )
            }
        })
    }
}

impl Layers {
    pub(crate) fn new(
        view: &View,
        staging: Staging,
        limits: CommandLimits,
    ) -> Result<(Self, Site), Error> {
        let (state, tree) = (&view.0.state, &view.0.tree);
        let (lease, run) = (state.lease()?, state.run_folders()?);
        let masks = view.masks(staging == Staging::InPlace);
        let mut started = SystemTime::now();
        let source = Source::new(view, staging, &masks)?;
        let prepare = || {
            let upper = tree.twin_in(&lease.dir)?;
            let (layer, place) = match &source {
                Source::Overlay => (&upper, Some(&lease.path)),
                Source::Copy { mirror, slot } => (&mirror.copy, Some(&slot.path)),
                Source::InPlace(_) => (tree, None),
            };
            let mut folders = Vec::new();
            for (top, dir) in tree.tops() {
                // An overlay's top folder shows the upper layer's mode.
                upper.set_mode(&top, dir.dir_metadata()?.mode() & 0o7777 | 0o700)?;
                let path = top.absolute(view.root());
                let layer =
                    place.map_or_else(|| path.clone(), |place| place.join(folder_name(top.base())));
                folders.push(Folder { path, layer });
            }
            let marks = Marks::set(view, &masks.hidden, layer)?;

            // In place a command sees the real paths of its home and its temporary folder. They
            // have to be short, since a socket's path may have at most 107 bytes.
            let is_usable = staging == Staging::InPlace && view.locate(&view.0.temporary).is_none();
            let annex = is_usable.then(|| run.own.annex(&view.0.temporary).ok()).flatten();
            let (own, own_path) =
                annex.as_ref().map_or((&run.own.dir, &run.own.path), |(dir, path)| (dir, path));
            disk::ensure_folder(own, "tmp")?;
            let absolute = |path: &RelPath| path.absolute(view.root());
            let site = Site {
                staging,
                folders,
                masked: masks.masked.iter().map(absolute).collect(),
                shown: view.0.shown.clone(),
                secrets: Arc::clone(&masks.secrets),
                git_excludes: git::excludes(view, &masks.hidden),
                state: state.path().parent().unwrap_or(state.path()).to_owned(),
                private: view.0.private.clone(),
                work: lease.path.clone(),
                tmp: own_path.join("tmp"),
                home: own_path.join("home"),
                caches: run.caches.path.clone(),
                pulse: if let Source::InPlace(snapshot) = &source {
                    Some(snapshot.pulse())
                } else {
                    None
                },
                home_dir: disk::ensure_folder(own, "home")?,
            };
            Ok((upper, marks, site))
        };
        let (upper, marks, site) = prepare().doing("create a stage in", lease.path.display())?;
        if staging == Staging::Overlay {
            started = SystemTime::now();
        }
        Ok((Self { source, lease, upper, marks, limits, started }, site))
    }

    pub(crate) fn seal(self, view: &View) -> Result<Proposal, Error> {
        let Self { source, lease, upper, marks, limits, mut started } = self;
        let gather = || {
            let (harvest, kept) = match &source {
                Source::Overlay => (Harvest::default(), None),
                Source::Copy { mirror, .. } => (mirror.harvest(&upper)?, None),
                Source::InPlace(snapshot) => snapshot.put_back(&upper)?,
            };
            upper.tops().try_for_each(|(top, _)| upper.set_mode(&top, 0o700))?;
            marks.clear(&upper).map(|()| (harvest, kept))
        };
        let (harvest, kept) =
            gather().doing("gather the command's changes in", lease.path.display())?;
        if let Source::InPlace(_) = source {
            started = SystemTime::now();
        }
        let (mut changes, stale) = scan::changes(view, &upper, &harvest, started, &limits)?;
        git::add_facts(view, &upper, &mut changes);
        let in_git = git::review(view, &upper, &mut changes);
        let changes = ChangeSet::new(changes).with_in_git(in_git);
        if let Some(kept) = kept.as_ref().filter(|_| changes.is_only_scratch()) {
            kept.release();
        }
        let mut proposal = Proposal::new(changes, Contents::Upper { tree: upper, _lease: lease });
        (proposal.stale, proposal.kept) = (stale, kept);
        Ok(proposal)
    }
}
