//! What `toprope check` prints.

use toprope_agent_core::Checked;

/// A line for each finding, led by its place as compilers give it; for an input with none, `allow`.
pub fn findings(all: &[Checked]) -> String {
    let mut lines = Vec::new();
    for checked in all {
        let input = checked.input.as_deref().unwrap_or("command");
        for finding in &checked.findings {
            let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
            let (verdict, rule, message) = (finding.verdict, &finding.rule, &finding.message);
            lines.push(format!("{input}{line}: {verdict} ({rule}): {message}"));
        }
        lines.extend(checked.findings.is_empty().then(|| format!("{input}: allow")));
        lines.extend(checked.capabilities.iter().map(|one| format!("{input}: needs {one}")));
    }
    lines.iter().map(|line| line.replace('\n', " ⏎ ")).collect::<Vec<_>>().join("\n")
}
