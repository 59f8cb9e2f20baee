# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A pod that uses its node's device with no device plugin. Replace IMAGE with one that the
# Containerfile has made, and the command with your own.
apiVersion: v1
kind: Pod
metadata:
  name: soft-mu-example
spec:
  nodeSelector:
    soft-mu: "true"
  hostNetwork: true
  restartPolicy: Never
  containers:
    - name: program
      image: IMAGE
      command: [ibv_devinfo]
      # A volume shows the nodes, but only a privileged container may open them. Privilege
      # also lifts the memlock limit.
      securityContext:
        privileged: true
        runAsUser: 0
      volumeMounts:
        - name: infiniband
          mountPath: /dev/infiniband
  volumes:
    - name: infiniband
      hostPath:
        path: /dev/infiniband
        type: Directory
