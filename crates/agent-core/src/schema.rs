//! The check of an answer against `--output-schema`.

use serde_json::Value;
use toprope_types::excerpt;

use crate::stop::Stop;

pub(crate) struct OutputSchema(jsonschema::Validator);

impl OutputSchema {
    pub(crate) fn new(schema: &Value) -> Result<Self, Stop> {
        let invalid =
            |error| Stop::usage(format!("the output schema cannot be used: {error}. Correct it."));
        jsonschema::validator_for(schema).map(Self).map_err(invalid)
    }

    /// The answer's JSON, which may stand in a code fence, or what is wrong with it.
    pub(crate) fn check(&self, answer: &str) -> Result<String, String> {
        let fenced = || {
            answer.split_once("```")?.1.rsplit_once("```")?.0.split_once('\n').map(|(_, json)| json)
        };
        let value: Value = serde_json::from_str(answer)
            .or_else(|error| fenced().map_or(Err(error), serde_json::from_str))
            .map_err(|error| format!("it is not JSON ({error})"))?;
        let describe = |error: jsonschema::ValidationError<'_>| {
            excerpt(&format!("at `{}`: {error}", error.instance_path()).replace("at ``: ", ""), 300)
                .into_owned()
        };
        let problems: Vec<_> = self.0.iter_errors(&value).take(5).map(describe).collect();
        if problems.is_empty() { Ok(value.to_string()) } else { Err(problems.join("; ")) }
    }
}
