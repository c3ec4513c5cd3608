//! The arguments with which `hook` and `proxy` choose who decides.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use kuberein_decider::{Decider, LocalOptions, Remote, Usage};
use kuberein_decision::LOCAL_USER;

use super::daemon::ServiceArgs;
use crate::files::{ContextArgs, PolicyArgs, Watched};

/// With `--server` the webhook has its own, and these would be passed over in silence.
const ONLY_WITH_FILES: [&str; 10] = [
    "paths",
    "namespace",
    "service_account",
    "namespace_labels",
    "detectors",
    "registries",
    "mode",
    "record",
    "record_params",
    "record_key",
];

#[derive(clap::Args)]
#[command(
    mut_arg("record", |it| it.help("Add the record to this file [default: keep none]")),
    mut_arg("record_params", |it| it.requires("record")),
    mut_arg("record_key", |it| it.requires("record").help("Sign the record with this ECDSA P-256 key, in PKCS #8")),
)]
pub struct DeciderArgs {
    /// Decide here, with a policy file, a folder of them, or builtin:baseline; repeat it for more
    #[arg(short = 'p', long = "policy", value_name = "PATH", required_unless_present = "server")]
    paths: Vec<PathBuf>,
    /// Ask the webhook at this address
    #[arg(long, value_name = "URL", conflicts_with_all = ONLY_WITH_FILES)]
    server: Option<String>,
    /// The ServiceAccount token for the webhook; read each time
    #[arg(long, value_name = "FILE", conflicts_with = "paths")]
    token_file: Option<PathBuf>,
    /// The CA of the webhook's certificate [default: the system's roots]
    #[arg(long, value_name = "FILE", conflicts_with = "paths")]
    ca_file: Option<PathBuf>,
    /// The attending person's human_hash. A cluster believes it only from an account that may attest
    #[arg(long, value_name = "HASH")]
    human: Option<String>,
    /// The folder that rules take for the agent's workspace
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    #[command(flatten)]
    context: ContextArgs,
    #[command(flatten)]
    service: ServiceArgs,
}

pub enum Choice {
    Files(Box<(Watched, LocalOptions)>),
    Webhook(Decider),
}

impl DeciderArgs {
    pub fn is_local(&self) -> bool {
        self.server.is_none()
    }

    pub fn workspace(&self) -> anyhow::Result<Option<String>> {
        let absolute = self
            .workspace
            .as_ref()
            .map(std::path::absolute)
            .transpose()
            .context("in --workspace")?;
        Ok(absolute.map(|it| it.display().to_string()))
    }

    pub fn choose(self) -> anyhow::Result<Choice> {
        let Self { paths, server, token_file, ca_file, human, context, service, .. } = self;
        if let Some(url) = server {
            let remote = Remote::new(&url, token_file, ca_file, human).context("in --server")?;
            return Ok(Choice::Webhook(Decider::Remote(remote.into())));
        }
        let options = LocalOptions {
            mode: service.mode,
            detectors: Arc::new(context.detectors.connected()?),
            record: service.record_to_file()?,
            usage: Usage::default(),
            human: human.unwrap_or_else(|| LOCAL_USER.to_owned()),
            can_prompt: false,
        };
        Ok(Choice::Files((Watched::load(PolicyArgs { paths, context })?, options).into()))
    }
}
