//! Each source of a window, through [`Choice`].

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};
use toprope_types::Environment;

use crate::Window::{NoModel, Tokens, Unknown};
use crate::{Choice, Model};

/// The address of a server that lists one model, once.
#[expect(clippy::disallowed_methods, reason = "network: the test's own server")]
fn listing(entry: Value) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        let body = json!({"data": [{"id": "embed", "max_model_len": 512}, entry]}).to_string();
        write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    });
    address
}

#[test]
fn a_name_tells_the_window_without_a_key() {
    for (model, base_url, expected) in [
        ("openai/gpt-5.5", None, Tokens(272_000)),
        ("openai/gpt-5.1-chat-latest", None, Tokens(128_000)),
        ("openai/gpt-4", None, Tokens(8_192)),
        ("openai/gpt-4o-mini", None, Tokens(128_000)),
        ("openai/gpt-4.1", None, Tokens(1_000_000)),
        ("openai/o3-mini", None, Tokens(200_000)),
        ("openai/o3de-helper", None, Unknown),
        ("anthropic/claude-opus-5-5", None, Tokens(200_000)),
        ("openrouter/google/Gemini-2.5-Pro", None, Tokens(1_000_000)),
        ("openrouter/deepseek/deepseek-r1:free", None, Tokens(64_000)),
        ("openrouter/openrouter/auto", None, Unknown),
        ("deepseek-chat", Some("api.deepseek.com"), Tokens(128_000)),
        ("claude-sonnet-4-5", Some("localhost:4000"), Tokens(200_000)),
        ("deepseek-chat", Some("localhost:8000"), Unknown),
        ("openai/gpt-oss-20b", Some("http://gpu:8000"), Unknown),
        ("ollama/qwen3-coder", None, Unknown),
        ("ollama/gpt-4o", None, Unknown),
        ("no-provider", None, Unknown),
    ] {
        let choice = Choice { base_url: base_url.map(Into::into), ..Choice::named(model) };
        assert_eq!(choice.known_window(&Environment::default()), expected, "{model}");
    }
}

#[test]
fn no_model_differs_from_an_unknown_window() {
    let (empty, choice) = (Environment::default(), Choice::default());
    assert_eq!(choice.known_window(&empty), NoModel);
    let with_key = Environment::from_iter([("ANTHROPIC_API_KEY", "k")]);
    assert_eq!(choice.known_window(&with_key), Tokens(200_000));
    let server = Choice { base_url: Some("localhost:8000".into()), ..Choice::default() };
    assert_eq!(server.known_window(&empty), Unknown);
    assert_eq!(Choice { window: Some(9), ..choice }.known_window(&empty), Tokens(9));
}

#[tokio::test]
async fn the_user_outranks_the_listing_and_the_listing_the_name() {
    for (window, entry, expected) in [
        (Some(9), json!({"id": "m", "max_model_len": 4096}), Some(9)),
        (None, json!({"id": "gpt-4o", "max_model_len": 4096}), Some(4096)),
        (None, json!({"id": "gpt-4o", "context_length": 0}), Some(128_000)),
        (None, json!({"id": "m", "max_model_len": null, "context_length": 8192}), Some(8192)),
        (None, json!({"id": "m", "meta": {"n_ctx_train": 131_072}}), None),
        (None, json!({"id": "qwen3-coder", "max_context_length": 262_144}), None),
    ] {
        let choice = Choice { window, base_url: Some(listing(entry)), ..Choice::default() };
        let model = choice.connect(&Environment::default()).await.unwrap();
        assert_eq!(Model::window(&model), expected);
    }
}

#[tokio::test]
async fn a_server_that_is_found_running_lists_its_window() {
    let server = listing(json!({"id": "m", "meta": {"n_ctx": 4096, "n_ctx_train": 131_072}}));
    let environment = Environment::from_iter([("TOPROPE_LOCAL_SERVERS", server)]);
    assert_eq!(Choice::default().connect(&environment).await.unwrap().window(), Some(4096));
}
