//! Ranks the files: first all of them by the index, then the best by their text and their links.

mod board;
mod imports;
mod links;
mod quoted;
mod recall;
mod reread;

use self::board::Board;
use self::recall::Recall;
use crate::index::Damage;
use crate::passages::Matcher;
use crate::paths::Paths;
use crate::query::Query;
use crate::{Index, Ranking};

pub(crate) fn rank(index: &Index, query: &Query, wanted: usize) -> Result<Ranking, Damage> {
    let mut board = Board::new(index, query);
    let (paths, recall) =
        rayon::join(|| Paths::new(index.view.root(), &index.files), || Recall::new(&board, query));
    let recall = recall?;
    quoted::score(&mut board, &paths, query);
    recall.nominate(&mut board, wanted);
    let matcher = Matcher::new(query, &recall.rarities);
    let read = reread::score(&mut board, &matcher, recall.unit);
    links::score(&mut board, &paths, &read)?;
    recall.complete(&mut board);
    Ok(Ranking { files: board.into_files(wanted, read), matcher, ..Ranking::default() })
}
