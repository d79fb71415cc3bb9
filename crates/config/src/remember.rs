//! The flags that a stored run keeps, and those that it is resumed with.

use serde_json::Value;
use toprope_types::Secrets;

use crate::layer::{Keys, Layer, typed};
use crate::{Error, Settings, absolute};

impl Settings {
    /// These flags as a run keeps them: whatever folder it is resumed from, and without those that
    /// are about one process.
    pub fn to_remember(&self) -> Result<Value, Error> {
        let mut kept =
            Self { output: Default::default(), store: Default::default(), ..self.clone() };
        // The file may be a pipe, so the run keeps the schema itself.
        kept.result.output_schema = None;
        kept.reach.add_dir.iter_mut().for_each(|folder| *folder = absolute(folder));
        Ok(Layer::of_flags(&kept)?.keys.into())
    }

    /// These flags over the `remembered` ones, as flags go over a file. Only `approve_caps` differs:
    /// it adds to what was approved.
    pub fn over_remembered(&self, remembered: Value) -> Result<Self, Error> {
        let keys = serde_json::from_value::<Keys>(remembered).unwrap_or_default();
        let (mut all, mut given) = (Layer { keys, ..Layer::default() }, Layer::of_flags(self)?);
        if let Some((Value::Array(old), Value::Array(new))) =
            all.keys.get("approve_caps").zip(given.keys.get_mut("approve_caps"))
        {
            new.retain(|capability| !old.contains(capability));
            new.splice(..0, old.iter().cloned());
        }
        let given_keys = given.keys.clone();
        all.apply(given);
        for (key, value) in all.keys.iter().filter(|(key, _)| !given_keys.contains_key(*key)) {
            let alone = Keys::from_iter([(key.clone(), value.clone())]);
            let problem = match serde_json::from_value::<Self>(alone.into()) {
                _ if value.to_string().contains(Secrets::MARK) => {
                    "may have held a secret, so it was not stored".to_owned()
                }
                Err(error) => format!("cannot be read ({error})"),
                Ok(_) => continue,
            };
            return Err(Error::Forgotten { key: key.clone(), problem });
        }
        Ok(typed(&all.keys))
    }
}
