apiVersion: v2
name: kuberein
description: Governs what AI agents may do. Install it once in a cluster.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
