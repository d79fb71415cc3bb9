//! One model at one server: what a [`Choice`] comes to, and all that a wire format needs.

use toprope_types::Api;

use crate::address::Address;
use crate::chat::Chat;
use crate::messages::Messages;
use crate::remote::Remote;
use crate::responses::Responses;
use crate::{Choice, ChoiceError, Model};

pub(crate) struct Endpoint {
    pub(crate) provider: String,
    /// As the server knows it.
    pub(crate) model: String,
    pub(crate) api: Api,
    pub(crate) address: Address,
    /// Sent with every request. One of them holds the key.
    pub(crate) headers: Vec<(String, String)>,
    /// To keep out of error messages.
    pub(crate) key: Option<String>,
    pub(crate) window: Option<u64>,
    /// The most that the model can write in one reply.
    pub(crate) max_output: Option<u64>,
}

impl Endpoint {
    /// The model, in the endpoint's wire format.
    pub(crate) fn open(self, choice: &Choice) -> Result<Box<dyn Model>, ChoiceError> {
        Ok(match self.api {
            Api::Responses => Box::new(Remote::<Responses>::new(self, choice)?),
            Api::Messages => Box::new(Remote::<Messages>::new(self, choice)?),
            _ => Box::new(Remote::<Chat>::new(self, choice)?),
        })
    }
}
