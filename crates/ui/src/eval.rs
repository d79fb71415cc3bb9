//! An evaluation as text.

mod progress;
mod table;

use std::time::Duration;

pub use self::progress::EvalProgress;
pub use self::table::eval_table;

/// A time in seconds, minutes or hours, whichever suits its length.
fn clock(time: Duration) -> String {
    match time.as_secs() {
        0..100 => format!("{:.1} s", time.as_secs_f64()),
        seconds @ ..6000 => format!("{:.1} min", seconds as f64 / 60.0),
        seconds => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}
