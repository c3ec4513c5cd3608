use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use kuberein_server::Certificate;
use kuberein_webhook::{ClusterOptions, Format, Notifier, Ops, Service, Serving};

use super::daemon::{self, ClusterArgs, ServiceArgs};

#[derive(clap::Args)]
pub struct Args {
    /// Where to answer proposals
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8443", value_parser = daemon::address)]
    listen: SocketAddr,
    /// The serving certificate and its chain, in PEM; reloaded when it changes
    #[arg(long, value_name = "FILE")]
    tls_cert: PathBuf,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE")]
    tls_key: PathBuf,
    /// How long the last known callers and rules are still served while the API server can't be asked
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = daemon::duration)]
    outage_grace: Duration,
    /// How long to go on answering after SIGTERM, while a Service stops sending callers here
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = daemon::duration)]
    drain_delay: Duration,
    /// At admission, refuse a policy or Mandate that has errors of its own
    #[arg(long)]
    deny_invalid: bool,
    /// The group that approves for a rule that names no approvers
    #[arg(long, value_name = "GROUP")]
    fallback_approvers: Option<String>,
    /// A file with the URL to which each step of an approval is posted
    #[arg(long, value_name = "FILE")]
    notify_url_file: Option<PathBuf>,
    /// The form of those posts
    #[arg(long, default_value = "json", value_parser = ["json", "slack"])]
    notify_format: String,
    /// Where people reach the console, for a link in those posts
    #[arg(long, value_name = "URL", value_parser = daemon::site)]
    console_url: Option<url::Url>,
    #[command(flatten)]
    service: ServiceArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let notifier = args.notifier().context("in --notify-url-file")?;
    let Args { listen, drain_delay, cluster, .. } = args;
    let certificate = Some(Certificate::load(args.tls_cert, args.tls_key).await?);
    let mut registry = daemon::registry();
    let options = args.service.options(cluster.detectors.connected()?)?;
    let in_cluster = ClusterOptions {
        operator_namespace: cluster.namespace,
        outage_grace: args.outage_grace,
        denies_invalid: args.deny_invalid,
        fallback_approvers: args.fallback_approvers,
        notifier,
    };
    let service =
        Service::of_cluster(cluster.kubeconfig.client().await?, in_cluster, options, &mut registry);
    let serving = Serving { listen, ops: Ops::Apart(cluster.ops_listen), certificate, drain_delay };
    kuberein_webhook::serve(service, registry, serving).await
}

impl Args {
    fn notifier(&self) -> anyhow::Result<Option<Notifier>> {
        let Some(path) = &self.notify_url_file else { return Ok(None) };
        let format = if self.notify_format == "slack" { Format::Slack } else { Format::Json };
        let console = self.console_url.as_ref().map(|it| it.origin().ascii_serialization());
        Notifier::new(std::fs::read_to_string(path)?.trim(), format, console).map(Some)
    }
}
