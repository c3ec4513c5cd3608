{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kuberein.metadata" (list . "kuberein") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: kuberein}
  policyTypes: [Ingress]
  ingress:
    # Agents are in any namespace, and the API server is in none.
    - ports: [{port: 8443, protocol: TCP}]
    {{- if (.Values.console).enabled }}
    # Reaching the console grants nothing.
    - ports: [{port: 8080, protocol: TCP}]
    {{- end }}
    {{- with .Values.networkPolicy.opsFrom }}
    - ports: [{port: 8081, protocol: TCP}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
