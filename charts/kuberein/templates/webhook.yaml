{{- include "kuberein.deployment" (list . "webhook") }}
          args:
            - webhook
            - --namespace={{ .Release.Namespace }}
            - --listen=0.0.0.0:8443
            - --ops-listen=0.0.0.0:8081
            - --detectors=/config/detectors.json
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --mode={{ .Values.mode }}
            - --outage-grace={{ .Values.webhook.outageGrace }}
            - --drain-delay=5s
            {{- if .Values.record.params }}
            - --record-params
            {{- end }}
            {{- if .Values.admission.deny }}
            - --deny-invalid
            {{- end }}
            {{- with .Values.approvals.fallbackGroup }}
            - {{ print "--fallback-approvers=" . | quote }}
            {{- end }}
            {{- if .Values.approvals.notify.secretName }}
            - --notify-url-file=/notify/url
            - --notify-format={{ .Values.approvals.notify.format }}
            {{- if (.Values.console).enabled }}
            - {{ print "--console-url=" .Values.console.url | quote }}
            {{- end }}
            {{- end }}
          ports:
            - {name: https, containerPort: 8443}
            - {name: ops, containerPort: 8081}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- if .Values.approvals.notify.secretName }}
            - {name: notify, mountPath: /notify, readOnly: true}
            {{- end }}
            {{- range $index, $name := .Values.secretMounts }}
            - {name: secret-{{ $index }}, mountPath: /secrets/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: kuberein}
        - name: tls
          secret: {secretName: {{ .Values.certificates.secretName | quote }}}
        {{- with .Values.approvals.notify.secretName }}
        - name: notify
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- range $index, $name := .Values.secretMounts }}
        - name: secret-{{ $index }}
          secret: {secretName: {{ quote $name }}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kuberein.metadata" (list . "kuberein") | nindent 2 }}
spec:
  selector: {{ include "kuberein.selector" "webhook" }}
  ports:
    - {name: https, port: 443, targetPort: https}
---
{{ include "kuberein.disruptionBudget" (list . "webhook") }}
