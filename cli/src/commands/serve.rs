use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use kuberein_webhook::{Ops, Service, Serving};

use super::daemon::{self, ServiceArgs};
use crate::files::{PolicyArgs, Watched};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policies: PolicyArgs,
    /// Where to answer proposals. Whoever can reach it is believed
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = daemon::address)]
    listen: SocketAddr,
    #[command(flatten)]
    service: ServiceArgs,
}

pub async fn run(Args { policies, listen, service }: Args) -> anyhow::Result<()> {
    let detectors = policies.context.detectors.connected()?;
    let watched = Watched::load(policies)?;
    let mut registry = daemon::registry();
    let options = service.options(detectors)?;
    let service = Service::of_files(watched.context.clone(), options, &mut registry);
    let reloading = Arc::clone(&service);
    watched.on_change(move |context| reloading.reload(context));
    kuberein_webhook::serve(
        service,
        registry,
        Serving { listen, ops: Ops::Shared, certificate: None, drain_delay: Duration::ZERO },
    )
    .await
}
