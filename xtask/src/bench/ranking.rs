//! How often the file that a real fix changed is ranked first, and how often it is in the prompt.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Bench;

impl Bench {
    /// Each line of `cases` has a `root`, a `task`, and in `gold` the files that the fix changed.
    pub(super) fn ranking(&self, cases: &Path) -> Result<()> {
        let cases = fs::read_to_string(cases)
            .with_context(|| format!("cannot read {}", cases.display()))?;
        let (task_file, mut counts, mut total) = (self.top.join("task"), [0; 5], 0);
        for line in cases.lines().filter(|line| !line.trim().is_empty()) {
            let case: Value = serde_json::from_str(line)?;
            let field =
                |name: &str| case[name].as_str().with_context(|| format!("a case has no {name}"));
            let gold = case["gold"].as_array().context("a case has no gold")?;
            fs::write(&task_file, field("task")?)?;
            let output = self
                .context(field("root")?.as_ref())
                .arg("--task-file")
                .arg(&task_file)
                .output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let report: Value = serde_json::from_slice(&output.stdout)?;
            let files = report["files"].as_array().context("no files")?;
            if let Some((place, file)) =
                files.iter().enumerate().find(|(_, file)| gold.contains(&file["path"]))
            {
                let hits = [
                    place < 1,
                    place < 5,
                    place < 10,
                    file["included"] == true,
                    file["form"] == "whole",
                ];
                counts.iter_mut().zip(hits).for_each(|(count, hit)| *count += u32::from(hit));
            }
            total += 1;
        }
        ensure!(total > 0, "there is no case");
        let shares =
            counts.map(|count| format!("{:.1}%", 100.0 * f64::from(count) / f64::from(total)));
        println!(
            "| cases | first | top 5 | top 10 | in 16,000 tokens | whole |\n|---|---|---|---|---|---|"
        );
        println!("| {total} | {} |", shares.join(" | "));
        Ok(())
    }
}
