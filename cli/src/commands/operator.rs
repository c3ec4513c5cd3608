use std::time::Duration;

use kuberein_operator::{Certificates, Issuing, Options};

use super::daemon::{self, ClusterArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    registries: crate::files::RegistryArgs,
    /// Work only while holding a Lease, so that several operators can run
    #[arg(long)]
    leader_elect: bool,
    /// The webhook's Secret, whose CA is published as the ConfigMap kuberein-ca
    #[arg(long, value_name = "NAME")]
    tls_secret: Option<String>,
    /// Issue and renew that Secret's certificate, for this host name; repeat it for more
    #[arg(long, value_name = "HOST", requires = "tls_secret")]
    issue_for: Vec<String>,
    /// How long an issued certificate lasts
    #[arg(long, value_name = "DURATION", default_value = "90d", value_parser = lifetime)]
    certificate_lifetime: Duration,
    /// How long a CA lasts
    #[arg(long, value_name = "DURATION", default_value = "3650d", value_parser = lifetime)]
    ca_lifetime: Duration,
    /// A label selector for the namespaces that get the CA [default: all]
    #[arg(long, value_name = "SELECTOR")]
    ca_namespaces: Option<String>,
    /// A ClusterRole whose deletion should take the Lease, Secrets and ConfigMaps with it
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    let sane = Duration::from_secs(30)..=Duration::from_secs(36_500 * 86_400);
    Some(daemon::duration(text)?)
        .filter(|lifetime| sane.contains(lifetime))
        .ok_or("must be from 30s to 36500d")
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let Args {
        cluster,
        registries,
        leader_elect,
        tls_secret,
        issue_for: names,
        certificate_lifetime: lifetime,
        ca_lifetime,
        ca_namespaces,
        owner,
    } = args;
    let issuing = (!names.is_empty()).then_some(Issuing { names, lifetime, ca_lifetime });
    let certificates = tls_secret.map(|secret| Certificates {
        secret,
        issuing,
        namespaces: ca_namespaces.unwrap_or_default(),
    });
    let options = Options {
        operator_namespace: cluster.namespace,
        detectors: cluster.detectors.declared()?,
        registries: registries.read()?.unwrap_or_default(),
        elects_leader: leader_elect,
        certificates,
        owner,
    };
    let client = cluster.kubeconfig.client().await?;
    kuberein_operator::run(client, options, daemon::registry(), cluster.ops_listen).await
}
