{{- define "kuberein.labels" -}}
app.kubernetes.io/name: kuberein
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes the component's name. */}}
{{- define "kuberein.selector" -}}
{app.kubernetes.io/name: kuberein, app.kubernetes.io/component: {{ . }}}
{{- end }}

{{/* Takes the context and a name. For an object in the release's namespace. */}}
{{- define "kuberein.metadata" -}}
{{- $root := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "kuberein.labels" $root | nindent 2 }}
{{- end }}

{{- define "kuberein.hostNames" -}}
{{- $name := printf "kuberein.%s" .Release.Namespace -}}
{{- list (printf "%s.svc" $name) (printf "%s.svc.%s" $name .Values.certificates.clusterDomain) $name | toJson }}
{{- end }}

{{/* Takes the context and a component. All of a Deployment but its container's own keys, which follow it. */}}
{{- define "kuberein.deployment" -}}
{{- $root := index . 0 }}{{ $component := index . 1 }}{{ $values := $root.Values -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kuberein.metadata" (list $root (print "kuberein-" $component)) | nindent 2 }}
spec:
  replicas: {{ (get $values $component).replicas }}
  selector:
    matchLabels: {{ include "kuberein.selector" $component }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        {{- include "kuberein.labels" $root | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
      annotations:
        kuberein.io/configuration: {{ list $values.detectors $values.registries | toJson | sha256sum | quote }}
    spec:
      serviceAccountName: kuberein-{{ $component }}
      terminationGracePeriodSeconds: 40
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "kuberein.selector" $component }}
      {{- range $key := list "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: {{ $component }}
          image: "{{ $values.image.repository }}:{{ $values.image.tag | default $root.Chart.AppVersion }}"
          imagePullPolicy: {{ $values.image.pullPolicy }}
          resources: {{ toJson (get $values $component).resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
{{- end }}

{{/* Takes the context and a component. */}}
{{- define "kuberein.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "kuberein.metadata" (list (index . 0) (print "kuberein-" (index . 1))) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "kuberein.selector" (index . 1) }}
{{- end }}
