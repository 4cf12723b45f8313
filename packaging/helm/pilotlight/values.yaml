image:
  # Where you have copied the image to.
  repository: pilotlight
  tag: ""  # By default, the chart's own version. Put a number in quotes.
  pullSecrets: []

# A Secret with the keys `read-token` and `write-token`. By default both are made up at the first
# install. Give one if you render the chart without a cluster, which would make new ones each time.
existingSecret: ""

agent:
  # Send to this server, in place of the chart's.
  server: ""
  args: []
  resources:
    requests: { cpu: 20m, memory: 128Mi }
    limits: { memory: 1Gi }
  nodeSelector: { kubernetes.io/os: linux }
  tolerations: [{ operator: Exists }]

server:
  enabled: true
  args: []  # Such as ["--retention", "30d"].
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 2Gi }
  storage:
    size: 20Gi
    className: ""
  # A Secret whose key `url` is ClickHouse's URL. The server then needs no volume.
  clickhouseSecret: ""
  # A Secret whose key `tokens` has the teams' tokens.
  teamTokensSecret: ""
