//! What the long-running commands share.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Termination};
use std::time::Duration;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kuberein_engine::Mode;
use kuberein_outbound::HttpDetectors;
use kuberein_record::RecordOptions;
use kuberein_signing::PrivateKey;
use kuberein_webhook::Options;
use prometheus_client::registry::Registry;
use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
pub struct ClusterArgs {
    /// The namespace that holds revisions and the platform bundle
    #[arg(short, long, default_value = "kuberein-system")]
    pub namespace: String,
    /// Serve /healthz, /readyz and /metrics over plain HTTP here
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub ops_listen: Option<SocketAddr>,
    #[command(flatten)]
    pub detectors: crate::files::DetectorArgs,
    #[command(flatten)]
    pub kubeconfig: crate::kubeconfig::KubeconfigArgs,
}

#[derive(clap::Args)]
pub struct ServiceArgs {
    /// In shadow mode verdicts are given and recorded, but only a Stop blocks
    #[arg(long, default_value = "enforce", value_parser = PossibleValuesParser::new(["enforce", "shadow"]).map(|word| Mode::from_word(&word).unwrap_or_default()))]
    pub mode: Mode,
    /// Add the record to this file [default: standard output]
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Record the actions' parameters too, with credentials masked
    #[arg(long)]
    record_params: bool,
    /// Sign the record with this ECDSA P-256 key, in PKCS #8 [default: in a cluster, the operator's]
    #[arg(long, value_name = "FILE")]
    record_key: Option<PathBuf>,
}

impl ServiceArgs {
    pub fn options(&self, detectors: HttpDetectors) -> anyhow::Result<Options> {
        Ok(Options { mode: self.mode, detectors, record: self.record()? })
    }

    /// For a command whose standard output is taken.
    pub fn record_to_file(&self) -> anyhow::Result<Option<RecordOptions>> {
        self.record.is_some().then(|| self.record()).transpose()
    }

    fn record(&self) -> anyhow::Result<RecordOptions> {
        let key = |path| {
            PrivateKey::from_pem(&std::fs::read_to_string(path)?)
                .context("it is not an ECDSA P-256 key in PKCS #8")
        };
        let key = self.record_key.as_ref().map(key).transpose().context("in --record-key")?;
        let sink = match &self.record {
            Some(path) => {
                appending(path).with_context(|| format!("can't write to {}", path.display()))?
            }
            // Past the buffer that `Stdout` has, so that what is written has really left.
            None => std::io::stdout().as_fd().try_clone_to_owned()?.into(),
        };
        Ok(RecordOptions { sink: Box::new(sink), with_params: self.record_params, key })
    }
}

/// A killed process may have left half a line, which must not swallow the next one's first.
fn appending(path: &Path) -> std::io::Result<File> {
    let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
    let mut last = *b"\n";
    if let Some(offset) = file.metadata()?.len().checked_sub(1) {
        File::open(path)?.read_exact_at(&mut last, offset)?;
    }
    file.write_all(if last == *b"\n" { b"" } else { b"\n" })?;
    Ok(file)
}

/// `HOST:PORT`, or a port alone for loopback.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let text = if text.parse::<u16>().is_ok() {
        format!("127.0.0.1:{text}")
    } else {
        text.replace("localhost:", "127.0.0.1:")
    };
    text.parse().map_err(|_| {
        "write an address and a port, such as 127.0.0.1:8080 or 0.0.0.0:8443".to_owned()
    })
}

/// Where people reach the console. Their sessions must not cross a network in the clear.
pub fn site(text: &str) -> Result<url::Url, &'static str> {
    let url = url::Url::parse(text).ok().filter(|url| {
        kuberein_outbound::is_https_or_loopback(url) && url.path() == "/" && url.query().is_none()
    });
    url.ok_or("write https:// and a host, with no path, such as https://approvals.example.com")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    kuberein_engine::Duration::try_from(text.to_owned()).map(|duration| duration.length)
}

/// Sets up logging and runs a long-lived command. `spare_threads` caps the blocking pool, because
/// the allocator keeps megabytes for each thread.
pub fn run(
    spare_threads: usize,
    command: impl Future<Output = anyhow::Result<impl Termination>>,
) -> anyhow::Result<ExitCode> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    logs.with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal()).init();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(spare_threads)
        .enable_all()
        .build()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result.map(Termination::report)
}

pub fn registry() -> Registry {
    Registry::with_prefix("kuberein")
}
