{{- if (.Values.console).enabled }}
{{- $console := .Values.console }}{{ $oidc := $console.oidc }}
{{- $secrets := dict "client" $oidc.secretName "provider-ca" $oidc.caSecretName "tls" $console.tlsSecretName }}
{{- include "kuberein.deployment" (list . "console") }}
          args:
            - console
            - --operator-namespace={{ .Release.Namespace }}
            - --listen=0.0.0.0:8080
            - --ops-listen=0.0.0.0:8081
            - --drain-delay=5s
            - --session-lifetime={{ $console.sessionLifetime }}
            - {{ print "--url=" $console.url | quote }}
            - {{ print "--oidc-issuer-url=" $oidc.issuerUrl | quote }}
            - {{ print "--oidc-client-id=" $oidc.clientId | quote }}
            - {{ print "--oidc-scopes=" (join "," (prepend $oidc.scopes "openid")) | quote }}
            - {{ print "--oidc-username-claim=" $oidc.usernameClaim | quote }}
            - {{ print "--oidc-username-prefix=" $oidc.usernamePrefix | quote }}
            - {{ print "--oidc-groups-claim=" $oidc.groupsClaim | quote }}
            - {{ print "--oidc-groups-prefix=" $oidc.groupsPrefix | quote }}
            {{- if $oidc.secretName }}
            - --oidc-client-secret-file=/client/client-secret
            {{- end }}
            {{- if $oidc.caSecretName }}
            - --oidc-ca-file=/provider-ca/ca.crt
            {{- end }}
            {{- if $console.tlsSecretName }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- end }}
            {{- range $console.overviewGroups }}
            - {{ print "--overview-group=" . | quote }}
            {{- end }}
          ports:
            - {name: web, containerPort: 8080}
            - {name: ops, containerPort: 8081}
          {{- $mounts := list }}{{ $volumes := list }}
          {{- range $name, $secret := $secrets }}
          {{- if $secret }}
          {{- $mounts = append $mounts (dict "name" $name "mountPath" (print "/" $name) "readOnly" true) }}
          {{- $volumes = append $volumes (dict "name" $name "secret" (dict "secretName" $secret)) }}
          {{- end }}
          {{- end }}
          {{- if $mounts }}
          volumeMounts: {{ toJson $mounts }}
      volumes: {{ toJson $volumes }}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kuberein.metadata" (list . "kuberein-console") | nindent 2 }}
spec:
  selector: {{ include "kuberein.selector" "console" }}
  ports:
    {{- if $console.tlsSecretName }}
    - {name: web, port: 443, targetPort: web, appProtocol: https}
    {{- else }}
    - {name: web, port: 80, targetPort: web}
    {{- end }}
---
{{ include "kuberein.disruptionBudget" (list . "console") }}
{{- if $console.ingress.enabled }}
{{- $host := (urlParse $console.url).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "kuberein.metadata" (list . "kuberein-console") | nindent 2 }}
  {{- with $console.ingress.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with $console.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with $console.ingress.tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: kuberein-console, port: {name: web}}}}
{{- end }}
{{- end }}
