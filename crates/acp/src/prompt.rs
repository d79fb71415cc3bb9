//! From the blocks of an editor's prompt to a message.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    BlobResourceContents, ContentBlock, EmbeddedResourceResource, TextResourceContents,
};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use toprope_types::{Image, Observation};
use url::Url;

/// As for the task of a run.
const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Prompt {
    pub(crate) text: String,
    pub(crate) images: Vec<Image>,
}

impl Prompt {
    /// Leaves out the content of a file that the conversation `hides`. The error says what cannot be taken.
    pub(crate) fn read(
        blocks: Vec<ContentBlock>,
        hides: impl Fn(&Path) -> bool,
    ) -> Result<Self, String> {
        let (mut prompt, mut attached) = (Self::default(), String::new());
        for block in blocks {
            match block {
                ContentBlock::Text(text) => prompt.add(&text.text),
                ContentBlock::ResourceLink(link) => prompt.add(&mention(&link.uri)),
                ContentBlock::Image(image) => prompt.add_image(&image.data)?,
                ContentBlock::Resource(embedded) => match embedded.resource {
                    EmbeddedResourceResource::TextResourceContents(TextResourceContents {
                        uri,
                        ..
                    })
                    | EmbeddedResourceResource::BlobResourceContents(BlobResourceContents {
                        uri,
                        ..
                    }) if file_of(&uri).is_some_and(|(path, _)| hides(&path)) => {
                        prompt.add(&mention(&uri))
                    }
                    EmbeddedResourceResource::TextResourceContents(file) => {
                        prompt.add(&file.uri);
                        let shown =
                            Observation::new(format!("{}, as the editor has it:", file.uri));
                        attached += &format!("\n\n{}", shown.with_data(file.text));
                    }
                    EmbeddedResourceResource::BlobResourceContents(file) => {
                        prompt.add_image(&file.blob)?
                    }
                    _ => return Err("the prompt has a resource of an unknown kind.".to_owned()),
                },
                _ => {
                    return Err(
                        "a prompt can hold text, files and pictures, and nothing else.".to_owned()
                    );
                }
            }
        }
        prompt.text += &attached;
        if prompt.text.trim().is_empty() && !prompt.images.is_empty() {
            prompt.add("Look at this.");
        }
        match prompt.text.len() <= MAX_BYTES {
            true => Ok(prompt),
            false => Err("the prompt is over 1 MiB. Name a large file by its path.".to_owned()),
        }
    }

    fn add(&mut self, text: &str) {
        let is_parted = self.text.is_empty()
            || self.text.ends_with(char::is_whitespace)
            || text.starts_with(char::is_whitespace);
        self.text.extend([if is_parted { "" } else { " " }, text]);
    }

    fn add_image(&mut self, base64: &str) -> Result<(), String> {
        let bytes = STANDARD.decode(base64.trim()).map_err(|_| "a picture is not in base64.")?;
        self.images.push(
            Image::of_file(&bytes)
                .map_err(|unfit| format!("an attachment cannot be shown: {unfit}."))?,
        );
        Ok(())
    }
}

fn file_of(uri: &str) -> Option<(PathBuf, Url)> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    Some((url.to_file_path().ok()?, url))
}

/// A file is named as a person would, so it is shown only if the policy lets the model see it.
fn mention(uri: &str) -> String {
    let Some((path, url)) = file_of(uri) else { return uri.to_owned() };
    format!(
        "@\"{}\"{}",
        path.display(),
        url.fragment().map(|lines| format!(" ({lines})")).unwrap_or_default()
    )
}
