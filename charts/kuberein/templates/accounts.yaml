{{- $namespace := .Release.Namespace }}
{{- $names := list "kuberein-operator" "kuberein-webhook" }}
{{- if (.Values.console).enabled }}{{ $names = append $names "kuberein-console" }}{{ end }}
{{- range $name := $names }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kuberein.metadata" (list $ $name) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $namespace }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ $name }}, namespace: {{ quote $namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $namespace }}}]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kuberein-operator}
rules:
  - {apiGroups: [kuberein.io], resources: [clusterpolicies, policies, mandates], verbs: [list, watch]}
  - {apiGroups: [kuberein.io], resources: [policybundles], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [kuberein.io], resources: [clusterpolicies/status, policies/status, mandates/status, policybundles/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [namespaces, serviceaccounts], verbs: [list, watch]}
  # Server-side apply names the object that it creates, so even `create` can be held to a name.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kuberein-ca], verbs: [list, watch, create, patch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], resourceNames: [kuberein], verbs: [get, patch]}
  # To find who is bound to kuberein-viewer.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [kuberein-operator], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kuberein-operator, namespace: {{ quote $namespace }}}
rules:
  - {apiGroups: [kuberein.io], resources: [policyrevisions], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [kuberein-operator], verbs: [get, update]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [kuberein-record-key, kuberein-admission, kuberein-session-key], verbs: [get, create, patch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], resourceNames: [kuberein-platform-viewers], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kuberein-record-keys], verbs: [get, create, patch]}
  {{- if eq .Values.certificates.source "operator" }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [kuberein-ca, {{ quote .Values.certificates.secretName }}], verbs: [get, create, patch]}
  {{- else }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ quote .Values.certificates.secretName }}], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kuberein-webhook}
rules:
  - {apiGroups: [kuberein.io], resources: [clusterpolicies, policies, mandates, stops], verbs: [list, watch]}
  - {apiGroups: [kuberein.io], resources: [policybundles], verbs: [get, list, watch]}
  - {apiGroups: [kuberein.io], resources: [approvals, usages, counters, histories], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies, validatingadmissionpolicybindings], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  {{- if or .Values.agents.serviceAccounts .Values.agents.namespaces }}
  # The review of an eviction or a scale lacks the object that rules must see.
  - {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kuberein-webhook, namespace: {{ quote $namespace }}}
rules:
  - {apiGroups: [kuberein.io], resources: [policyrevisions], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [kuberein-record-key, kuberein-admission], verbs: [get]}
{{- if (.Values.console).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kuberein-console}
rules:
  # The guard lets a patch do nothing but add a decision.
  - {apiGroups: [kuberein.io], resources: [approvals], verbs: [get, list, watch, patch]}
  {{- if .Values.console.overviewGroups }}
  - {apiGroups: [kuberein.io], resources: [clusterpolicies, policies, policybundles, mandates, stops, usages, counters], verbs: [get, list]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [list]}
  # So that it can warn of a misspelt name.
  - {apiGroups: [""], resources: [namespaces, serviceaccounts], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kuberein-console, namespace: {{ quote $namespace }}}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [kuberein-session-key], verbs: [get]}
  {{- if .Values.console.overviewGroups }}
  - {apiGroups: [kuberein.io], resources: [policyrevisions], verbs: [get]}
  {{- end }}
{{- end }}
