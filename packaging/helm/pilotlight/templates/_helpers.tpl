{{- define "pilotlight.image" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion }}
{{- if kindIs "float64" $tag }}
  {{- if ne $tag (floor $tag) }}{{ fail "put image.tag in quotes: as a number, 1.10 would be 1.1" }}{{ end }}
  {{- $tag = int64 $tag }}
{{- end }}
{{- printf "%s:%v" .Values.image.repository $tag | quote }}
{{- end }}

{{- define "pilotlight.secret" -}}
{{ .Values.existingSecret | default (printf "%s-tokens" .Release.Name) | quote }}
{{- end }}

{{/* Of the part that is the second argument. Findings know the profiler by this service name. */}}
{{- define "pilotlight.pod" -}}
labels:
  {{- include "pilotlight.labels" . | nindent 2 }}
annotations:
  resource.opentelemetry.io/service.name: pilotlight-{{ index . 1 }}
{{- end }}

{{- define "pilotlight.labels" -}}
app.kubernetes.io/name: pilotlight
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}
