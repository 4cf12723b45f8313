{{- if .Values.server.enabled }}
{{- $server := .Values.server }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    {{- include "pilotlight.labels" (list . "serve") | nindent 4 }}
  ports: [{ name: http, port: 4040 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  serviceName: {{ .Release.Name }}
  selector:
    matchLabels:
      {{- include "pilotlight.labels" (list . "serve") | nindent 6 }}
  template:
    metadata:
      {{- include "pilotlight.pod" (list . "serve") | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # Their variables could pass for options.
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: server
          image: {{ include "pilotlight.image" . }}
          args:
            - serve
            - --listen=0.0.0.0:4040
            - --read-token-file=/etc/pilotlight/read-token
            - --write-token-file=/etc/pilotlight/write-token
            {{- if $server.teamTokensSecret }}
            - --team-tokens-file=/etc/pilotlight/tokens
            {{- end }}
            {{- if not $server.clickhouseSecret }}
            - --data=/data/store
            {{- end }}
            {{- range $server.args }}
            - {{ quote . }}
            {{- end }}
          {{- with $server.clickhouseSecret }}
          env:
            - { name: PILOTLIGHT_CLICKHOUSE, valueFrom: { secretKeyRef: { name: {{ quote . }}, key: url } } }
          {{- end }}
          ports: [{ name: http, containerPort: 4040 }]
          startupProbe: { tcpSocket: { port: http }, periodSeconds: 2, failureThreshold: 300 }
          # Not /healthz: with a full disk, that fails while history can still be read.
          readinessProbe: { httpGet: { path: /, port: http } }
          livenessProbe: { httpGet: { path: /, port: http }, timeoutSeconds: 10, failureThreshold: 6 }
          resources: {{ toJson $server.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tokens, mountPath: /etc/pilotlight, readOnly: true }
            - { name: scratch, mountPath: /tmp }
            {{- if not $server.clickhouseSecret }}
            - { name: data, mountPath: /data }
            {{- end }}
      volumes:
        - { name: scratch, emptyDir: {} }
        - name: tokens
          projected:
            sources:
              - secret: { name: {{ include "pilotlight.secret" . }} }
              {{- with $server.teamTokensSecret }}
              - secret: { name: {{ quote . }} }
              {{- end }}
  {{- if not $server.clickhouseSecret }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: {{ $server.storage.size | quote }} } }
        {{- with $server.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
{{- end }}
