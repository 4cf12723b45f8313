{{- if not (or .Values.server.enabled .Values.agent.server) }}{{ fail "give agent.server, or leave server.enabled on" }}{{ end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}-agent
spec:
  selector:
    matchLabels:
      {{- include "pilotlight.labels" (list . "agent") | nindent 6 }}
  template:
    metadata:
      {{- include "pilotlight.pod" (list . "agent") | nindent 6 }}
    spec:
      hostPID: true
      serviceAccountName: {{ .Release.Name }}-agent
      enableServiceLinks: false # Their variables could pass for options.
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.agent.nodeSelector }}
      tolerations: {{ toJson .Values.agent.tolerations }}
      containers:
        - name: agent
          image: {{ include "pilotlight.image" . }}
          args:
            - agent
            - {{ printf "--server=%s" (.Values.agent.server | default (printf "http://%s.%s.svc:4040" .Release.Name .Release.Namespace)) | quote }}
            - --token-file=/etc/pilotlight/write-token
            - --spool=/tmp/spool
            - --cache-dir=/tmp/cache
            {{- range .Values.agent.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
          resources: {{ toJson .Values.agent.resources }}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            # docs/limits-and-security.md says what each is for.
            capabilities: { drop: [ALL], add: [SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG] }
            # The default profiles refuse BPF, and reading other containers' processes.
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
            seLinuxOptions: { type: spc_t }
          volumeMounts:
            - { name: token, mountPath: /etc/pilotlight, readOnly: true }
            - { name: scratch, mountPath: /tmp }
            - { name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true }
      volumes:
        - name: token
          secret:
            secretName: {{ include "pilotlight.secret" . }}
            items: [{ key: write-token, path: write-token }]
        - { name: scratch, emptyDir: {} }
        - { name: cgroups, hostPath: { path: /sys/fs/cgroup, type: Directory } }
