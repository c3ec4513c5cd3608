use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use kuberein_console::{Claims, Options, Provider, SignIn};
use kuberein_engine::text::printable;
use kuberein_server::Certificate;

use super::daemon;
use crate::kubeconfig::InstallArgs;

/// For compiling the rules that people look up.
pub const SPARE_THREADS: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// Show only this namespace [default: all]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Where to listen [default: a free port on loopback]
    #[arg(long, value_name = "ADDR", default_value = "0", hide_default_value = true, value_parser = daemon::address)]
    listen: SocketAddr,
    #[command(flatten)]
    install: InstallArgs,
    #[command(flatten)]
    sign_in: SignInArgs,
    /// Serve HTTPS with this certificate and its chain, in PEM; reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Serve /healthz, /readyz and /metrics over plain HTTP here
    #[arg(long, value_name = "ADDR", value_parser = daemon::address)]
    ops_listen: Option<SocketAddr>,
    /// How long to go on answering after SIGTERM, while a Service stops sending people here
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = daemon::duration)]
    drain_delay: Duration,
}

#[derive(clap::Args)]
#[group(requires_all = ["oidc_issuer_url", "oidc_client_id", "url"])]
#[command(next_help_heading = "For a console that people share")]
struct SignInArgs {
    /// Where people reach it. Register this with /callback after it as the client's redirect URI
    #[arg(long, value_parser = daemon::site)]
    url: Option<url::Url>,
    /// Sign people in with this OpenID provider
    #[arg(long, value_name = "URL")]
    oidc_issuer_url: Option<String>,
    /// The console's client at the provider
    #[arg(long, value_name = "ID")]
    oidc_client_id: Option<String>,
    /// A file with that client's secret, unless it is a public client
    #[arg(long, value_name = "FILE")]
    oidc_client_secret_file: Option<PathBuf>,
    /// The provider's CA, in PEM [default: the system's roots]
    #[arg(long, value_name = "FILE")]
    oidc_ca_file: Option<PathBuf>,
    /// What to ask for besides `openid`. Some providers send groups only for the scope `groups`
    #[arg(long, value_name = "SCOPES", value_delimiter = ',', default_value = "email,profile")]
    oidc_scopes: Vec<String>,
    /// The claim that names a person
    #[arg(long, value_name = "CLAIM", default_value = "email")]
    oidc_username_claim: String,
    /// Goes before each name; `-` is none [default: none for `email`, else the issuer and `#`]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    oidc_username_prefix: Option<String>,
    /// The claim that lists a person's groups
    #[arg(long, value_name = "CLAIM", default_value = "groups")]
    oidc_groups_claim: String,
    /// Goes before each group
    #[arg(long, value_name = "TEXT")]
    oidc_groups_prefix: Option<String>,
    /// A group, with its prefix, that may see the overview and the rules; repeat it for more
    #[arg(long = "overview-group", value_name = "GROUP")]
    overview_groups: Vec<String>,
    /// How long until the provider is asked about a person again
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = daemon::duration)]
    session_lifetime: Duration,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let Args { namespace, listen, install, ops_listen, drain_delay, .. } = args;
    let mut certificate = None;
    if let Some((chain, key)) = args.tls_cert.zip(args.tls_key) {
        certificate = Some(Certificate::load(chain, key).await?);
    }
    let (sign_in, operator_namespace) = (args.sign_in.options()?, install.operator_namespace);
    let options = Options {
        listen,
        certificate,
        ops_listen,
        drain_delay,
        operator_namespace,
        namespace,
        sign_in,
    };
    let announce = |link: &str, user: Option<&str>| {
        let _ = match user {
            Some(user) => writeln!(
                std::io::stdout(),
                "Whoever opens this link acts as {}:\n{link}",
                printable(user)
            ),
            None => writeln!(std::io::stdout(), "People sign in at {link}"),
        };
    };
    kuberein_console::run(install.kubeconfig.client().await?, options, daemon::registry(), announce)
        .await
}

impl SignInArgs {
    fn options(self) -> anyhow::Result<Option<SignIn>> {
        let (Some(url), Some(issuer), Some(client_id)) =
            (self.url, self.oidc_issuer_url, self.oidc_client_id)
        else {
            return Ok(None);
        };
        anyhow::ensure!(
            self.session_lifetime.as_secs() >= 10,
            "--session-lifetime must be 10s or more"
        );
        let claims = Claims {
            username_claim: self.oidc_username_claim,
            username_prefix: self.oidc_username_prefix,
            groups_claim: self.oidc_groups_claim,
            groups_prefix: self.oidc_groups_prefix.unwrap_or_default(),
        };
        let (secret, ca) = (self.oidc_client_secret_file, self.oidc_ca_file);
        let provider =
            Provider::new(issuer, client_id, secret, ca.as_deref(), self.oidc_scopes, claims);
        Ok(Some(SignIn {
            url,
            provider: provider.context("in the --oidc- flags")?,
            session_lifetime: self.session_lifetime,
            overview_groups: self.overview_groups,
        }))
    }
}
