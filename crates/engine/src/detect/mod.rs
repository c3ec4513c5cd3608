//! Detectors: what finds credentials and personal data in an action's parameters, or in its result.

mod check;
mod credentials;
mod email;
mod mask;
mod numbers;
mod placeholders;
mod scan;
mod secrets;
mod texts;
mod url;
mod used_secrets;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Serialize, Serializer};

use crate::vocabulary::words;
pub use check::{Check, CheckScope, Config};
pub use mask::{MARK, Masks};
pub use scan::{Detection, Scan};
pub use secrets::Masking;
pub use texts::{Text, texts};
pub use url::without_secrets;
pub(crate) use used_secrets::masked_unless_used;

/// The external detectors by name, each with the categories that it can report.
pub type ExternalDetectors = BTreeMap<String, Vec<String>>;

/// Something that a detector found.
#[derive(Clone, Debug)]
pub struct Found {
    /// Which of the parameters' `texts` it is in.
    pub text: usize,
    pub bytes: Range<usize>,
    pub category: Cow<'static, str>,
    /// From 0 to 1.
    pub confidence: f64,
    /// A word nearby, or the parameter's name, says what it is.
    pub is_labelled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detector {
    Builtin(BuiltinDetector),
    External(String),
}

words! {
    BuiltinDetector {
        Credentials = "builtin.credentials",
        Email = "builtin.pii.email",
        PaymentCard = "builtin.pii.payment_card",
        Tfn = "builtin.pii.au.tfn",
        Abn = "builtin.pii.au.abn",
        Medicare = "builtin.pii.au.medicare",
    }
}

impl BuiltinDetector {
    /// What `config.categories` can choose from. Empty if there is only one kind of finding.
    pub fn categories(self) -> Vec<&'static str> {
        match self {
            Self::Credentials => credentials::categories().collect(),
            Self::PaymentCard => numbers::CARD_BRANDS.to_vec(),
            _ => Vec::new(),
        }
    }

    /// In the order of the texts.
    pub fn find(self, texts: &[Text<'_>]) -> Vec<Found> {
        let mut found = Vec::new();
        for (position, text) in texts.iter().enumerate() {
            let report = &mut |bytes, category: &'static str, confidence, is_labelled| {
                found.push(Found {
                    text: position,
                    bytes,
                    category: category.into(),
                    confidence,
                    is_labelled,
                });
            };
            match self {
                Self::Credentials => credentials::find(text, report),
                Self::Email => email::find(text, report),
                Self::PaymentCard => numbers::CARD.find(text, report),
                Self::Tfn => numbers::TFN.find(text, report),
                Self::Abn => numbers::ABN.find(text, report),
                Self::Medicare => numbers::MEDICARE.find(text, report),
            }
        }
        found
    }
}

/// Takes a finding's bytes, category, confidence, and whether it is labelled.
trait Report: FnMut(Range<usize>, &'static str, f64, bool) {}
impl<F: FnMut(Range<usize>, &'static str, f64, bool)> Report for F {}

impl Detector {
    pub fn named(name: String) -> Self {
        BuiltinDetector::from_word(&name).map_or(Self::External(name), Self::Builtin)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Builtin(builtin) => builtin.as_str(),
            Self::External(name) => name,
        }
    }
}

impl Serialize for Detector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
