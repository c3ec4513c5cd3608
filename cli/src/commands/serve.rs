use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use kuberein_decision::CallerContext;
use kuberein_decision::policy::{EffectivePolicy, LoadedLayer};
use kuberein_webhook::{Ops, Service, Serving};

use super::daemon::{self, ServiceArgs};
use crate::files::{self, File, PolicyArgs};

const POLL: Duration = Duration::from_millis(400);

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
    let files = files::read(&policies.paths);
    let context = load(&policies, files.clone(), &EffectivePolicy::default())?;
    let mut registry = daemon::registry();
    let options = service.options(policies.context.detectors.connected()?)?;
    let service = Service::of_files(context.clone(), options, &mut registry);
    let reloading = Arc::clone(&service);
    std::thread::spawn(move || reload(&policies, files, context, &reloading));
    kuberein_webhook::serve(
        service,
        registry,
        Serving { listen, ops: Ops::Shared, certificate: None, drain_delay: Duration::ZERO },
    )
    .await
}

fn load(
    policies: &PolicyArgs,
    files: Vec<Arc<File>>,
    before: &EffectivePolicy,
) -> anyhow::Result<CallerContext> {
    let workspace = policies.load(files)?;
    let governed = workspace.governed(&policies.context, None)?;
    let degraded = governed.unset_caller();
    degraded.iter().for_each(|note| tracing::warn!("{note}"));
    let policy =
        governed.layers.iter().fold(EffectivePolicy::default(), |above, (scope, layer)| {
            let loaded = LoadedLayer::new(
                (*scope).clone(),
                Arc::clone(layer),
                Vec::new(),
                before.layer(scope).map(Arc::as_ref),
            );
            above.with(Arc::new(loaded), &[], None)
        });
    if workspace.sources.iter().any(|compiled| compiled.source.rollout.is_some()) {
        tracing::warn!(
            "files hold no stable revision, so a policy with `rollout` is enforced as it stands"
        );
    }
    tracing::info!(hash = policy.hash(), "loaded the policies");
    Ok(CallerContext {
        policy: Arc::new(policy),
        mandates: governed.context.mandates.into(),
        stops: governed.context.stops,
        caller: governed.context.caller,
        environment: governed.context.environment,
        degraded,
        ..CallerContext::default()
    })
}

/// Takes a change up once two reads running agree, so that a file is not caught half written.
fn reload(
    policies: &PolicyArgs,
    mut tried: Vec<Arc<File>>,
    mut context: CallerContext,
    service: &Service,
) {
    let mut seen = tried.clone();
    loop {
        std::thread::sleep(POLL);
        let files = files::read(&policies.paths);
        if files != seen {
            seen = files;
        } else if seen != tried {
            tried.clone_from(&seen);
            match load(policies, files, &context.policy) {
                Ok(new) => context = new,
                Err(error) => {
                    tracing::warn!("keeping the last good policies: {error}");
                    context.degraded = vec![error.to_string()];
                }
            }
            service.reload(context.clone());
        }
    }
}
