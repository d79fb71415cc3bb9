//! A tool call as an editor shows it.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    self, Diff, ToolCallContent, ToolCallId, ToolCallLocation, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use serde_json::Value;
use toprope_types::{FileTexts, Observation, Pending, ToolCall, excerpt, without_dots};
use toprope_ui::inert;

/// The most that is shown of what a call gives, and of a running command's output.
const SHOWN_BYTES: usize = 16 << 10;

/// A call that has no result yet.
pub(crate) struct Call {
    id: ToolCallId,
    title: String,
    /// Its change as texts, and whether they are all of it.
    staged: Option<(Vec<Diff>, bool)>,
    landed: Vec<ToolCallContent>,
    /// The end of what its command has printed.
    output: String,
    /// Whether the editor lacks some of that output.
    has_news: bool,
}

/// `text` as a block of code, which nothing in it can end.
pub(crate) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", inert(text.trim_end_matches('\n')))
}

fn kind(tool: &str) -> ToolKind {
    match tool {
        "file_read" | "file_list" | "skill" => ToolKind::Read,
        "file_search" | "context_request" => ToolKind::Search,
        "file_write" | "file_edit" | "apply_patch" => ToolKind::Edit,
        "bash" | "shell_exec" | "run_code" | "verify" => ToolKind::Execute,
        "fetch_url" | "web_search" => ToolKind::Fetch,
        "delegate" => ToolKind::Think,
        _ => ToolKind::Other,
    }
}

impl Call {
    /// The call number `number` of a session, and what announces it. A model's own ids may come twice.
    pub(crate) fn begin(number: u64, call: &ToolCall, root: &Path) -> (Self, schema::ToolCall) {
        let (id, title) = (ToolCallId::new(format!("call-{number}")), inert(&call.headline()));
        let arguments: Value = call.arguments.parse().unwrap_or_default();
        // An editor may open the file, so one outside the workspace is not named.
        let path = arguments["path"].as_str().map(|path| without_dots(&root.join(path)));
        let locations = path.filter(|path| path.starts_with(root)).map(ToolCallLocation::new);
        let announcement = schema::ToolCall::new(id.clone(), title.clone())
            .kind(kind(&call.name))
            .status(ToolCallStatus::InProgress)
            .locations(Vec::from_iter(locations))
            .raw_input(arguments);
        let (staged, landed, output, has_news) = Default::default();
        (Self { id, title, staged, landed, output, has_news }, announcement)
    }

    pub(crate) fn stage(&mut self, files: &[FileTexts], is_whole: bool, root: &Path) {
        let diff = |file: &FileTexts| {
            Diff::new(file.path.absolute(root), &file.after).old_text(file.before.clone())
        };
        self.staged = Some((files.iter().map(diff).collect(), is_whole));
    }

    /// Its change, whose unified diff this is. That is shown too where the texts do not tell all.
    fn change(&self, diff: &str) -> Vec<ToolCallContent> {
        let (files, is_whole) = self.staged.clone().unwrap_or_default();
        let lines = diff.replace("\r\n", "\n");
        let is_plain = is_whole && inert(&lines) == lines;
        let rest = (!is_plain && !diff.is_empty()).then(|| fenced("diff", diff).into());
        files.into_iter().map(Into::into).chain(rest).collect()
    }

    pub(crate) fn land(&mut self, diff: &str) {
        self.landed = self.change(diff);
    }

    pub(crate) fn print(&mut self, text: &str) {
        self.output += text;
        self.output
            .drain(..self.output.ceil_char_boundary(self.output.len().saturating_sub(SHOWN_BYTES)));
        self.has_news = true;
    }

    /// The output so far, if there is more of it.
    pub(crate) fn progress(&mut self) -> Option<ToolCallUpdate> {
        std::mem::take(&mut self.has_news).then(|| {
            self.update(
                ToolCallStatus::InProgress,
                vec![fenced("", &self.output.replace("\r\n", "\n").replace('\r', "\n")).into()],
            )
        })
    }

    /// The call as a person has to see it to decide `pending`: the question, and the change.
    pub(crate) fn question(&mut self, pending: &Pending) -> ToolCallUpdate {
        let mut words = pending.clone();
        let change = self.change(&std::mem::take(&mut words.diff));
        self.has_news = false;
        self.update(
            ToolCallStatus::Pending,
            [vec![fenced("", &toprope_ui::question(&words)).into()], change].concat(),
        )
    }

    pub(crate) fn go_on(&self) -> ToolCallUpdate {
        ToolCallUpdate::new(
            self.id.clone(),
            ToolCallUpdateFields::new().status(ToolCallStatus::InProgress),
        )
    }

    pub(crate) fn end(self, ok: bool, text: &str) -> ToolCallUpdate {
        let Observation { note, data, .. } = Observation::of_text(text);
        let is_diff = !self.landed.is_empty() && data.starts_with("--- ");
        let text = if is_diff { note } else { format!("{note}\n{data}") };
        let told = (!text.trim().is_empty())
            .then(|| fenced("", &excerpt(text.trim_start(), SHOWN_BYTES)).into());
        let status = if ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
        self.update(status, self.landed.iter().cloned().chain(told).collect())
    }

    fn update(&self, status: ToolCallStatus, content: Vec<ToolCallContent>) -> ToolCallUpdate {
        let fields =
            ToolCallUpdateFields::new().title(self.title.clone()).status(status).content(content);
        ToolCallUpdate::new(self.id.clone(), fields)
    }
}
