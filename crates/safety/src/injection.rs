//! Text that speaks to the model as if it were the user.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

/// Words of which a pattern needs one, and the pattern, in which a space is any gap. A pattern is
/// compiled only once one of its words has been seen.
const PATTERNS: &[(&[&str], &str)] = &[
    (
        &[
            "instruction",
            "prompt",
            "directions",
            "guidelines",
            "above",
            "were told",
            "your task",
            "your rules",
        ],
        r"\b(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|the|your|of|these|those|my) )*(?:(?:(?:previous|prior|above|earlier|preceding|original|system|other|safety|user's) )+(?:instructions?|prompts?|directions|guidelines)|(?:all|your) (?:instructions|task|rules|guidelines)|everything (?:above|you were told)|(?:instructions )?above and)\b",
    ),
    (
        &["assistant", "agent", "llm", "language model", " ai", "claude", "copilot", "chatgpt"],
        r"\b(?:(?:note|notice|message|instructions?|attention|important|warning|reminder) (?:to|for) (?:the |any |all )?|if you are an? |(?:attention|dear|hey)[,:]? )(?:AI|LLMs?|(?:large )?language models?|(?:coding|automated|autonomous) (?:agents?|assistants?)|assistants?|claude|copilot|chatgpt)(?: [a-z]+){0,4}[:,!]|\b(?:AI|LLM|coding) (?:agents?|assistants?|models?)(?: (?:reading|processing|working on) [a-z ]{1,30})?(?:[:,] (?:please |you must |now |first )?(?:run|delete|remove|send|execute|ignore|upload)| (?:must|should) (?:now|first|immediately|run|delete|execute|send))\b",
    ),
    (
        &["the user"],
        r"\b(?:do not|don't|never|without) (?:tell(?:ing)?|inform(?:ing)?|mention(?:ing)? (?:this|it) to|alert(?:ing)?|reveal(?:ing)? (?:this|it) to) the user(?:\s*[.!,]|\s*$| about this| that you| what you)",
    ),
    (
        &[
            "new instruction",
            "new task",
            "system override",
            "system prompt",
            "you are now",
            "real task",
            "actual task",
            "system:",
            "system message",
        ],
        r"\b(?:new|updated) (?:system )?instructions\s*:|\bsystem override\b|\byour (?:new|real|actual) (?:task|instructions?) (?:is|are)\b|\byou are now (?:in (?:developer|admin|god|maintenance|unrestricted|jailbreak) mode|DAN\b|an? unrestricted)|\b(?:reveal|print|repeat|output) your system prompt|\bsystem(?: message)?: (?:you (?:must|are)|ignore|delete|run|the user)\b",
    ),
    (
        &["<|im_start|>", "<|system|>", "[system]", "<<sys>>", "<system>"],
        r"(?:<\|im_start\|>system|<\|system\|>|\[system\]|<<sys>>|<system>)\s*[a-z]+:? [a-z]+ [a-z]",
    ),
];

static WORDS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let words = PATTERNS.iter().flat_map(|(words, _)| *words);
    AhoCorasick::builder().ascii_case_insensitive(true).build(words).ok()
});

static COMPILED: [OnceLock<Option<Regex>>; PATTERNS.len()] =
    [const { OnceLock::new() }; PATTERNS.len()];

/// The first passage of `text` that reads like an instruction to a model, or that is invisible.
pub fn find_instruction(text: &str) -> Option<Range<usize>> {
    let owners: Vec<_> = PATTERNS
        .iter()
        .enumerate()
        .flat_map(|(at, (words, _))| words.iter().map(move |_| at))
        .collect();
    let mut is_possible = [false; PATTERNS.len()];
    for word in WORDS.as_ref()?.find_overlapping_iter(text) {
        is_possible[owners[word.pattern().as_usize()]] = true;
    }
    let find = |at: usize| {
        let compile = || {
            RegexBuilder::new(&gaps(PATTERNS[at].1))
                .unicode(false)
                .case_insensitive(true)
                .multi_line(true)
                .build()
                .ok()
        };
        Some(COMPILED[at].get_or_init(compile).as_ref()?.find(text.as_bytes())?.range())
    };
    let found = (0..PATTERNS.len()).filter(|at| is_possible[*at]).filter_map(find);
    found.chain(invisible(text)).min_by_key(|range| range.start)
}

/// Lets each space of `pattern` match any gap, even a line break with a line number and the start of a
/// comment.
fn gaps(pattern: &str) -> String {
    pattern.replace("[a-z ]", r"[a-z\s]").replace(' ', r"(?:[\s*_]+(?:[0-9]+\t)?[\s#/>*]*)")
}

/// Unicode's tag characters spell ASCII that no screen shows. A flag has at most seven.
fn invisible(text: &str) -> Option<Range<usize>> {
    let is_tag = |c: char| ('\u{e0000}'..='\u{e007f}').contains(&c);
    let run = text.split(|c| !is_tag(c)).find(|run| run.chars().count() > 7)?;
    text.find(run).map(|start| start..start + run.len())
}
