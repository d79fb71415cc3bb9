//! Completing a command after `/`, and a path after `@`.

use std::sync::mpsc::{Receiver, channel};

use super::commands::COMMANDS;
use super::editor::Editor;
use super::sheet::Sheet;
use super::text::{Break, Line, Look};

const SHOWN: usize = 6;

type Lister = Box<dyn FnOnce() -> Vec<String> + Send>;

/// What the word before the cursor could become.
#[derive(Default)]
pub(super) struct Menu {
    files: Vec<String>,
    /// Lists them anew, on a thread of its own, when a path is next wanted.
    lister: Option<Lister>,
    listing: Option<Receiver<Vec<String>>>,
    /// Each as it would be typed, with a remark.
    offers: Vec<(String, &'static str)>,
    /// `None` until the person moves in it.
    chosen: Option<usize>,
}

impl Menu {
    pub(super) fn list_with(&mut self, lister: impl FnOnce() -> Vec<String> + Send + 'static) {
        self.lister = Some(Box::new(lister));
    }

    /// Whether the files have just come.
    pub(super) fn poll(&mut self) -> bool {
        let Some(files) = self.listing.as_ref().and_then(|it| it.try_recv().ok()) else {
            return false;
        };
        (self.files, self.listing) = (files, None);
        true
    }

    pub(super) fn is_open(&self) -> bool {
        !self.offers.is_empty()
    }

    pub(super) fn has_choice(&self) -> bool {
        self.chosen.is_some()
    }

    pub(super) fn close(&mut self) {
        (self.offers, self.chosen) = (Vec::new(), None);
    }

    pub(super) fn update(&mut self, editor: &Editor) {
        self.close();
        let start = word_start(editor);
        let word = &editor.before_cursor()[start..];
        if editor.is_recalling() {
            return;
        } else if start == 0 && word.starts_with('/') {
            let fitting = COMMANDS.iter().filter(|command| command.name.starts_with(word));
            self.offers = fitting.map(|command| (command.name.to_owned(), command.help)).collect();
        }
        let Some(wanted) = word.strip_prefix('@') else { return };
        if let Some(list) = self.lister.take() {
            let (sender, listing) = channel();
            self.listing = Some(listing);
            _ = std::thread::Builder::new().spawn(move || sender.send(list()));
        }
        let wanted = wanted.trim_start_matches('"').to_lowercase();
        let fitting =
            self.files.iter().filter_map(|path| Some((fit(path, &wanted)?, path.len(), path)));
        let mut fitting = Vec::from_iter(fitting);
        fitting.sort_unstable();
        let mention = |path: &str| match path.contains(char::is_whitespace) {
            true => format!("@\"{path}\""),
            false => format!("@{path}"),
        };
        self.offers = fitting.iter().take(SHOWN).map(|(.., path)| (mention(path), "")).collect();
    }

    pub(super) fn step(&mut self, is_down: bool) {
        let (at, count) = (self.chosen.unwrap_or(0), self.offers.len().max(1));
        self.chosen = Some(if is_down { at + 1 } else { at + count - 1 } % count);
    }

    pub(super) fn accept(&mut self, editor: &mut Editor) {
        if let Some((offer, _)) = self.offers.get(self.chosen.unwrap_or(0)) {
            editor.replace(word_start(editor), &format!("{offer} "));
        }
        self.close();
    }

    pub(super) fn lay_out(&self, sheet: &mut Sheet) {
        let chosen = self.chosen.unwrap_or(0);
        for (at, (offer, remark)) in
            self.offers.iter().enumerate().skip((chosen + 1).saturating_sub(SHOWN)).take(SHOWN)
        {
            let (mark, look) =
                if at == chosen { ("› ", Look::CYAN) } else { ("  ", Look::PLAIN) };
            let line = Line::new(look, &format!("{mark}{offer:10}")).and(Look::DIM, remark);
            line.wrap(sheet.width, Break::Anywhere)
                .into_iter()
                .take(1)
                .for_each(|row| sheet.row(row));
        }
    }
}

/// Where the word starts that ends at the cursor.
fn word_start(editor: &Editor) -> usize {
    editor.before_cursor().trim_end_matches(|c: char| !c.is_whitespace()).len()
}

/// How well `path` fits what is `wanted`, the best lowest: by its start, by the start of its name,
/// somewhere within it, or by its letters in turn.
fn fit(path: &str, wanted: &str) -> Option<usize> {
    let path = path.to_lowercase();
    let (name, mut letters) = (path.rsplit('/').next().unwrap_or_default(), path.chars());
    let has_letters = wanted.chars().all(|letter| letters.any(|own| own == letter));
    [path.starts_with(wanted), name.starts_with(wanted), path.contains(wanted), has_letters]
        .into_iter()
        .position(|fits| fits)
}
