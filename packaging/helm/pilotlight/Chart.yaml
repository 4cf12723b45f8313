apiVersion: v2
name: pilotlight
description: A continuous profiler, with an agent on each node and a server
version: 0.0.0
appVersion: 0.0.0
kubeVersion: ">=1.30.0-0"
