{{- define "pilotlight.image" -}}
{{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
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
