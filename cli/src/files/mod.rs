//! Policies on disk.

mod artefacts;
mod callers;
mod configuration;
mod core_manifests;
mod diagnostic;
mod input;
mod manifest;
mod policy_files;
mod snippets;
mod sources;
mod walk;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;

pub use callers::{CallerPolicy, Callers, scope_of};
pub use configuration::{DetectorArgs, RegistryArgs};
pub use diagnostic::Diagnostic;
pub use input::open_input;
pub use policy_files::PolicyFiles;
pub use snippets::write_diagnostics;
pub use sources::CompiledPolicy;
pub use walk::{BASELINE, File, is_builtin, read, read_to_decide};
pub use watch::Watched;

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// A policy file, a folder of them, or builtin:baseline; repeat it for more
    #[arg(short = 'p', long = "policy", required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub context: ContextArgs,
}

/// What a cluster would know.
#[derive(clap::Args)]
pub struct ContextArgs {
    /// The caller's namespace; needed if the manifests name several
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The caller's ServiceAccount; needed if the manifests name several
    #[arg(long, value_name = "NAME")]
    pub service_account: Option<String>,
    /// A label of the caller's namespace, beside those of its manifest; repeat it for more
    #[arg(long = "namespace-label", value_name = "KEY=VALUE", value_parser = label)]
    namespace_labels: Vec<(String, String)>,
    #[command(flatten)]
    pub detectors: DetectorArgs,
    #[command(flatten)]
    registries: RegistryArgs,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("write KEY=VALUE")
}

impl PolicyArgs {
    pub fn load(&self, files: Vec<Arc<File>>) -> anyhow::Result<PolicyFiles> {
        PolicyFiles::new(files, &self.context)?.fail_on_errors(|_| true)
    }
}
