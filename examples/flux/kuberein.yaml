# Point url and image.repository at your own.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: kuberein
  namespace: flux-system
spec:
  url: https://git.example.com/platform/kuberein.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: kuberein
  namespace: flux-system
spec:
  releaseName: kuberein
  targetNamespace: kuberein-system
  interval: 10m
  install: {createNamespace: true}
  driftDetection: {mode: enabled}
  chart:
    spec:
      chart: charts/kuberein
      # Otherwise Flux takes up a commit only if it changes the version in Chart.yaml.
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: kuberein}
  values:
    image: {repository: registry.example.com/kuberein}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: agent-policies
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: kuberein}
  path: examples/quickstart
  interval: 10m
  # Until the HelmRelease has installed the CRDs.
  retryInterval: 30s
  prune: true
  # A policy with errors is Stalled, which fails this at once.
  wait: true
  timeout: 2m
