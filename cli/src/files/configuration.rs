//! The `--detectors` and `--registries` files. Only whoever runs Kuberein writes them, and no
//! policy can add to them.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use kuberein_artefact::Registries;
use kuberein_engine::detect::ExternalDetectors;
use kuberein_engine::document;
use kuberein_outbound::HttpDetectors;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct DetectorArgs {
    /// The HTTP detectors that policies may name
    #[arg(long, value_name = "FILE")]
    detectors: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct RegistryArgs {
    /// The registries that imports may be fetched from, and the keys that must have signed them
    #[arg(long, value_name = "FILE")]
    registries: Option<PathBuf>,
}

impl DetectorArgs {
    pub fn declared(&self) -> anyhow::Result<ExternalDetectors> {
        self.configuration().and_then(HttpDetectors::declared).context("in --detectors")
    }

    pub fn connected(&self) -> anyhow::Result<HttpDetectors> {
        self.configuration().and_then(HttpDetectors::new).context("in --detectors")
    }

    fn configuration(&self) -> anyhow::Result<Value> {
        self.detectors.as_ref().map_or_else(|| Ok(json!({"detectors": []})), read)
    }
}

impl RegistryArgs {
    pub fn read(&self) -> anyhow::Result<Option<Registries>> {
        self.registries
            .as_ref()
            .map(|path| read(path).and_then(Registries::new))
            .transpose()
            .context("in --registries")
    }
}

fn read(path: &PathBuf) -> anyhow::Result<Value> {
    anyhow::ensure!(!path.is_dir(), "{} is a folder; name one file", path.display());
    let file = super::read(std::slice::from_ref(path)).pop().context("there is no such file")?;
    let text =
        file.text.as_ref().map_err(|problem| anyhow!("can't read {}: {problem}", file.name))?;
    let documents = document::parse(text, file.syntax)?.into_iter();
    let mut documents = documents.map(|document| document.value).filter(|value| !value.is_null());
    documents.next().filter(|_| documents.next().is_none()).context("there must be one document")
}
