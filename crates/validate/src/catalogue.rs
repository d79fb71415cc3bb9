//! The names of the built-in rules, and which of them config can set.

use toprope_types::Verdict::{self, Ask, Block, Warn};

/// Each rule whose verdict config can set, with the verdict that it usually gives.
pub const RULES: &[(&str, Verdict)] = &[
    ("allow_write", Block),
    ("ambiguous_file", Ask),
    ("command_rule", Block),
    ("credential_access", Block),
    ("data_out", Block),
    ("download_and_run", Block),
    ("dynamic_eval", Block),
    ("elided_code", Block),
    ("endless_loop", Warn),
    ("endless_recursion", Warn),
    ("git_config", Ask),
    ("git_content", Ask),
    ("git_discard", Ask),
    ("git_discard_file", Warn),
    ("git_history", Ask),
    ("git_removal", Block),
    ("infrastructure", Ask),
    ("injection", Warn),
    ("managed_path", Block),
    ("mass_deletion", Ask),
    ("off_task", Warn),
    ("outside_write", Block),
    ("protected_path", Block),
    ("recursive_delete", Block),
    ("redacted_text", Block),
    ("scratch_marker", Ask),
    ("scratch_path", Block),
    ("secret", Ask),
    ("sql_all_rows", Block),
    ("sql_drop", Block),
    ("symlink_out", Ask),
    ("syntax", Block),
    ("syntax_doubt", Warn),
    ("syntax_unchecked", Warn),
    ("system_damage", Block),
    ("too_complex", Block),
    ("unreadable_command", Ask),
    ("upload", Warn),
    ("wrong_file", Warn),
];

/// The refusals that are no verdict of the policy, each with what decides it.
pub const FIXED_RULES: &[(&str, &str)] = &[
    ("command_timeout", "the key of that name"),
    ("denied", "the person who is asked"),
    ("escalation", "the person who is asked"),
    ("file_size", "the file tools"),
    ("hidden_path", ".topropeignore and `expose`"),
    ("internal_address", "`allow_host`"),
    ("level", "the key of that name"),
    ("max_changed_files", "the key of that name"),
    ("max_cpu_time", "the key of that name"),
    ("max_memory", "the key of that name"),
    ("max_processes", "the key of that name"),
    ("max_staged_bytes", "the key of that name"),
    ("outside_workspace", "`add_dir`"),
    ("read_only", "the key of that name"),
    ("schema", "the tool that is called"),
    ("stale_file", "the file tools"),
    ("tool_name", "the tools that the run has"),
    ("unread_file", "the file tools"),
    ("url_scheme", "the web tools"),
];

/// The verdict that [`RULES`] has for `rule`.
pub fn usual_verdict(rule: &str) -> Option<Verdict> {
    RULES.iter().find(|(name, _)| *name == rule).map(|(_, verdict)| *verdict)
}
