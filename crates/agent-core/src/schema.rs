//! The check of an answer against `--output-schema`.

use serde_json::Value;
use toprope_types::excerpt;

use crate::stop::Stop;

pub(crate) struct OutputSchema {
    pub(crate) source: Value,
    validator: jsonschema::Validator,
}

impl OutputSchema {
    pub(crate) fn new(schema: &Value) -> Result<Self, Stop> {
        let invalid = |error| {
            Stop::usage(format!(
                "the output schema cannot be used: {}. Correct it.",
                describe(&error)
            ))
        };
        Ok(Self {
            source: schema.clone(),
            validator: jsonschema::validator_for(schema).map_err(invalid)?,
        })
    }

    /// The answer's JSON, which may stand in a code fence, or what is wrong with it.
    pub(crate) fn check<'a>(&self, answer: &'a str) -> Result<&'a str, String> {
        let fenced = || {
            answer.split_once("```")?.1.rsplit_once("```")?.0.split_once('\n').map(|(_, json)| json)
        };
        let parse = |json: &'a str| serde_json::from_str::<Value>(json).map(|value| (json, value));
        let (json, value) = parse(answer)
            .or_else(|error| fenced().map_or(Err(error), parse))
            .map_err(|error| format!("it is not JSON ({error})"))?;
        let problems: Vec<_> =
            self.validator.iter_errors(&value).take(5).map(|error| describe(&error)).collect();
        if problems.is_empty() { Ok(json.trim()) } else { Err(problems.join("; ")) }
    }
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    let problem = excerpt(&error.to_string(), 300).into_owned();
    match error.instance_path().as_str() {
        "" => problem,
        place => format!("at {}: {problem}", excerpt(place, 100)),
    }
}
