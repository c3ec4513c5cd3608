//! `some`: several conditions on one element of a list.

use kuberein_readers::List;
use serde::{Serialize, Serializer};

use super::{FieldPath, Predicate};
use crate::action::lists::path_of;

#[derive(Debug, Serialize)]
pub struct SomeElement {
    #[serde(rename = "some")]
    pub over: Over,
    /// The parameter that is read in place of the list's usual sources.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<FieldPath>,
    #[serde(rename = "where")]
    pub conditions: Vec<Predicate>,
}

#[derive(Debug)]
pub enum Over {
    List(List),
    Params(FieldPath),
}

impl SomeElement {
    pub fn list(&self) -> Option<List> {
        if let Over::List(list) = self.over { Some(list) } else { None }
    }

    /// The parameter that it goes through, or that it reads its list from.
    pub fn parameter(&self) -> Option<&FieldPath> {
        if let Over::Params(path) = &self.over { Some(path) } else { self.from.as_ref() }
    }
}

impl Over {
    pub fn path(&self) -> String {
        match self {
            Self::List(list) => path_of(*list),
            Self::Params(path) => path.text.clone(),
        }
    }
}

impl Serialize for Over {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.path())
    }
}
