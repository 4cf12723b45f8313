{{- if not .Values.existingSecret }}
{{- if not .Values.server.enabled }}{{ fail "give existingSecret, with the other server's write-token" }}{{ end }}
{{- $name := printf "%s-tokens" .Release.Name }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  {{- range list "read-token" "write-token" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) }}
  {{- end }}
{{- end }}
