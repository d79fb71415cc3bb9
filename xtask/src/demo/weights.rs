//! Turns the publisher's SmolLM3 checkpoint into a 4-bit GGUF file, tensor by tensor as it arrives.
//!
//! Nothing else is stored, no Python is needed, and an interrupted download carries on.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use toprope_types::Environment;

use super::gguf::{self, Encoding, Field, Tensor};
use super::hub::Repository;

pub(super) const FILE: &str = "smollm3-q4_0.gguf";
pub(super) const DOWNLOAD: &str = "SmolLM3-3B (Apache-2.0), 6.2 GB to be downloaded from Hugging \
    Face; 1.9 GB are kept, and as much again by ollama";

const REPOSITORY: &str = "HuggingFaceTB/SmolLM3-3B";
const SHARDS: [&str; 2] = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];

/// The checkpoint's names, and the engines'.
const NAMES: &[(&str, &str)] = &[
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// A tensor, and where its BF16 weights are.
struct Source {
    tensor: Tensor,
    shard: &'static str,
    bytes: Range<u64>,
}

pub(super) async fn fetch(environment: &Environment, path: &Path) -> Result<()> {
    let repository = Repository::new(environment, REPOSITORY)?;
    let config = repository.json("config.json").await?;
    let mut sources = Vec::new();
    for shard in SHARDS {
        sources.extend(tensors_in(&repository, shard).await?);
    }
    let fields = fields(&config, &repository.json("tokenizer.json").await?)?;
    let header = gguf::header(&fields, sources.iter().map(|source| &source.tensor));
    let head_rows =
        (number(&config, "hidden_size")? / number(&config, "num_attention_heads")?) as usize;

    let partial = path.with_extension("partial");
    let mut file = OpenOptions::new().create(true).append(true).open(&partial)?;
    let (present, mut end) = (file.metadata()?.len(), 0);
    // What lies wholly within an earlier, interrupted file is kept.
    let mut keep = |file: &fs::File, size: u64| -> Result<bool> {
        end += size;
        let is_kept = end <= present;
        if !is_kept {
            file.set_len(end - size)?;
        }
        Ok(is_kept)
    };
    if !keep(&file, header.len() as u64)? {
        file.write_all(&header)?;
    }
    let mut progress = Progress {
        done: 0,
        total: sources.iter().map(|source| source.bytes.end - source.bytes.start).sum(),
    };
    for Source { tensor, shard, bytes } in &sources {
        if !keep(&file, tensor.size())? {
            let mut weights = repository.part(shard, bytes.clone()).await?;
            if tensor.name.contains(".attn_q.") || tensor.name.contains(".attn_k.") {
                weights =
                    pair_rotary_rows(&weights, weights.len() / tensor.shape[0] as usize, head_rows);
            }
            let mut encoded = gguf::encode(&weights, tensor.encoding);
            encoded.resize(tensor.size() as usize, 0);
            file.write_all(&encoded)?;
        }
        progress.advance(bytes.end - bytes.start);
    }
    file.sync_all()?;
    Ok(fs::rename(partial, path)?)
}

/// A safetensors file starts with the length of a JSON list of its tensors.
async fn tensors_in(repository: &Repository, shard: &'static str) -> Result<Vec<Source>> {
    let length = u64::from_le_bytes(repository.part(shard, 0..8).await?[..].try_into()?);
    ensure!(length < 1 << 20, "{shard} is no safetensors file");
    let listed: Map<String, Value> =
        serde_json::from_slice(&repository.part(shard, 8..8 + length).await?)?;
    let source = |(name, entry): (&String, &Value)| {
        ensure!(entry["dtype"] == "BF16", "{name} is not BF16");
        let shape: Vec<u64> = serde_json::from_value(entry["shape"].clone())?;
        let [start, end]: [u64; 2] = serde_json::from_value(entry["data_offsets"].clone())?;
        let name =
            NAMES.iter().fold(name.clone(), |name, (theirs, ours)| name.replace(theirs, ours));
        // The embeddings double as the output layer, which suffers most from four bits.
        let encoding = match shape.len() {
            2 if name.starts_with("token_embd") => Encoding::Q8,
            2 => Encoding::Q4,
            _ => Encoding::F32,
        };
        Ok(Source {
            tensor: Tensor { name, shape, encoding },
            shard,
            bytes: 8 + length + start..8 + length + end,
        })
    };
    listed.iter().filter(|(name, _)| *name != "__metadata__").map(source).collect()
}

/// The checkpoint rotates each row of a head's first half with its fellow in the second half; the
/// engines rotate neighbours.
fn pair_rotary_rows(weights: &[u8], row_bytes: usize, head_rows: usize) -> Vec<u8> {
    let halves = weights.chunks(row_bytes * head_rows).map(|head| head.split_at(head.len() / 2));
    let pairs =
        halves.flat_map(|(first, second)| first.chunks(row_bytes).zip(second.chunks(row_bytes)));
    pairs.flat_map(|(a, b)| [a, b]).collect::<Vec<_>>().concat()
}

fn number(config: &Value, key: &str) -> Result<u32> {
    Ok(config[key].as_u64().with_context(|| format!("config.json has no {key}"))?.try_into()?)
}

fn fields(config: &Value, tokenizer: &Value) -> Result<Vec<(&'static str, Field)>> {
    const NORMAL: i32 = 1;
    const CONTROL: i32 = 3;
    const VISIBLE: i32 = 4;
    let whole = |key| number(config, key).map(Field::Number);
    let real = |key: &str| {
        config[key]
            .as_f64()
            .map(|real| Field::Real(real as f32))
            .with_context(|| format!("config.json has no {key}"))
    };
    let text = |text: &str| Field::Text(text.to_owned());

    let vocabulary: BTreeMap<String, u64> =
        serde_json::from_value(tokenizer["model"]["vocab"].clone())?;
    let mut tokens: BTreeMap<_, _> =
        vocabulary.into_iter().map(|(token, id)| (Some(id), (token, NORMAL))).collect();
    for added in tokenizer["added_tokens"].as_array().into_iter().flatten() {
        // Servers hide control tokens, and `<tool_call>` has to reach their parsers.
        let kind = if added["special"] == true { CONTROL } else { VISIBLE };
        tokens.insert(
            added["id"].as_u64(),
            (added["content"].as_str().unwrap_or_default().to_owned(), kind),
        );
    }
    ensure!(
        tokens.len() == number(config, "vocab_size")? as usize,
        "tokenizer.json does not fit config.json"
    );
    let (tokens, kinds) = tokens.into_values().unzip();
    let merges: Vec<[String; 2]> = serde_json::from_value(tokenizer["model"]["merges"].clone())?;
    Ok(vec![
        ("general.architecture", text("smollm3")),
        ("general.name", text("SmolLM3")),
        ("general.file_type", Field::Number(2)),
        ("general.quantization_version", Field::Number(2)),
        ("smollm3.vocab_size", whole("vocab_size")?),
        ("smollm3.block_count", whole("num_hidden_layers")?),
        ("smollm3.context_length", whole("max_position_embeddings")?),
        ("smollm3.embedding_length", whole("hidden_size")?),
        ("smollm3.feed_forward_length", whole("intermediate_size")?),
        ("smollm3.attention.head_count", whole("num_attention_heads")?),
        ("smollm3.attention.head_count_kv", whole("num_key_value_heads")?),
        ("smollm3.attention.layer_norm_rms_epsilon", real("rms_norm_eps")?),
        ("smollm3.rope.freq_base", real("rope_theta")?),
        (
            "smollm3.rope.dimension_count",
            Field::Number(number(config, "hidden_size")? / number(config, "num_attention_heads")?),
        ),
        ("tokenizer.ggml.model", text("gpt2")),
        ("tokenizer.ggml.pre", text("llama-bpe")),
        ("tokenizer.ggml.tokens", Field::Texts(tokens)),
        ("tokenizer.ggml.token_type", Field::Numbers(kinds)),
        ("tokenizer.ggml.merges", Field::Texts(merges.iter().map(|pair| pair.join(" ")).collect())),
        ("tokenizer.ggml.bos_token_id", whole("bos_token_id")?),
        ("tokenizer.ggml.eos_token_id", whole("eos_token_id")?),
        ("tokenizer.ggml.padding_token_id", whole("pad_token_id")?),
        ("tokenizer.ggml.add_bos_token", Field::Flag(false)),
        // The publisher's template yields no structured calls.
        ("tokenizer.chat_template", text(include_str!("chat.jinja"))),
    ])
}

struct Progress {
    done: u64,
    total: u64,
}

impl Progress {
    /// Redraws one line on a terminal; elsewhere prints a line for every tenth.
    fn advance(&mut self, bytes: u64) {
        let is_new_tenth = (self.done + bytes) * 10 / self.total > self.done * 10 / self.total;
        self.done += bytes;
        let line =
            format!("weights: {:.1} of {:.1} GB", self.done as f64 / 1e9, self.total as f64 / 1e9);
        match std::io::stderr().is_terminal() {
            true => eprint!("\r{line}{}", if self.done == self.total { "\n" } else { "" }),
            false if is_new_tenth => eprintln!("{line}"),
            false => {}
        }
    }
}
