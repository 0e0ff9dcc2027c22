//! A table as Markdown, with every value under its own column.

use crate::support::text::one_line;

/// As in browsers.
pub const MAX_COLUMN_SPAN: usize = 1000;

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<Option<String>>>,
    /// Whether the document marks its first row as the head.
    pub has_marked_head: bool,
}

impl Table {
    /// Adds empty rows until there are `count`.
    pub fn grow_to(&mut self, count: usize) {
        self.rows.resize(count.max(self.rows.len()), Vec::new());
    }

    /// The first column of `row`, from `column` on, that no merged cell covers.
    pub fn free_column(&self, row: usize, column: usize) -> usize {
        let taken = self.rows[row].iter().skip(column).take_while(|cell| cell.is_some());
        column + taken.count()
    }

    pub fn get(&self, row: usize, column: usize) -> Option<&str> {
        self.rows.get(row)?.get(column)?.as_deref()
    }

    /// Markdown cannot merge cells, so a merged cell's text stands in each place that it covers.
    pub fn fill(&mut self, row: usize, columns: std::ops::Range<usize>, markdown: &str) {
        let cells = &mut self.rows[row];
        cells.resize(columns.end.max(cells.len()), None);
        cells[columns].fill(Some(on_one_line(markdown)));
    }

    pub fn markdown(&self) -> String {
        let width = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        if width == 0 {
            return String::new();
        }
        let line = |row: &Vec<Option<String>>| {
            let cell = |column| row.get(column).cloned().flatten().unwrap_or_default();
            let cells = (0..width).map(|column| cell(column).replace('|', "\\|"));
            format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
        };
        let mut lines: Vec<String> = self.rows.iter().map(line).collect();
        if !self.has_head() {
            lines.insert(0, line(&Vec::new()));
        }
        lines.insert(1, "|---".repeat(width) + "|\n");
        lines.concat()
    }

    /// For a table inside another's cell.
    pub fn inline(&self) -> String {
        let row = |row: &Vec<Option<String>>| {
            let cells = row.iter().map(|cell| cell.as_deref().unwrap_or_default());
            format!("({})", cells.collect::<Vec<_>>().join(" ¦ "))
        };
        format!("[a table: {}]", self.rows.iter().map(row).collect::<Vec<_>>().join(" "))
    }

    /// Few authors mark a head, so a first row of words alone counts as one. A row of values
    /// must not pass for the names of the columns.
    fn has_head(&self) -> bool {
        let has_figures = self.rows[0].iter().flatten().any(|it| it.contains(char::is_numeric));
        self.has_marked_head || (self.rows.len() > 1 && !has_figures)
    }
}

/// Keeps lines apart, so that `1` over `200` does not read as one number.
fn on_one_line(markdown: &str) -> String {
    let mut joined = String::new();
    for line in markdown.lines().map(one_line).filter(|line| !line.is_empty()) {
        if !joined.is_empty() {
            joined += if joined.ends_with(['.', ',', ':', ';', '!', '?']) { " " } else { "; " };
        }
        joined += &line;
    }
    joined
}
