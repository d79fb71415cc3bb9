//! Rows of text, lined up in columns.

/// A line for each row, with two spaces between its cells. The columns for which `is_figure` holds are
/// set to the right.
pub(crate) fn columns(rows: &[impl AsRef<[String]>], is_figure: fn(usize) -> bool) -> String {
    let length = |cell: &String| cell.chars().count();
    let widest = |at: usize| rows.iter().filter_map(|row| row.as_ref().get(at)).map(length).max();
    let widths = Vec::from_iter((0..).map_while(widest));
    let padded = |(at, cell): (usize, &String)| {
        // `format!` panics at a width over 65,535.
        let padding = " ".repeat(widths[at] - length(cell));
        if is_figure(at) { padding + cell } else { format!("{cell}{padding}") }
    };
    let lines = rows.iter().map(|row| {
        Vec::from_iter(row.as_ref().iter().enumerate().map(padded)).join("  ").trim_end().to_owned()
    });
    Vec::from_iter(lines).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_of_any_length_line_up() {
        let rows = [["é", "10", ""], ["abc", "2", "x"]].map(|row| row.map(str::to_owned));
        assert_eq!(columns(&rows, |at| at == 1), "é    10\nabc   2  x");
        let long = "x".repeat(70_000);
        assert!(columns(&[[long.clone()], ["y".to_owned()]], |_| false) == long + "\ny");
    }
}
