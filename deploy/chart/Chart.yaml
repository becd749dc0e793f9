apiVersion: v2
name: larder
description: A content-addressed artifact cache for GitOps
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0" # for the sleep before a pod stops
annotations:
  licenses: Apache-2.0
