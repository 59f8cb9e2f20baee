# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Usage: podman_arguments.py MANIFEST CONTAINER IMAGE

Prints, one to a line, the arguments with which "podman run" starts that
container of a Kubernetes manifest, with the namespaces, privileges and volumes
that it asks for.
"""
import sys

import yaml


def main() -> None:
    path, name, image = sys.argv[1:]
    with open(path, encoding="utf-8") as file:
        pod = yaml.safe_load(file)["spec"]
    if "template" in pod:
        pod = pod["template"]["spec"]
    containers = pod.get("initContainers", []) + pod["containers"]
    container, = (c for c in containers if c["name"] == name)
    paths = {v["name"]: v["hostPath"]["path"] for v in pod.get("volumes", [])}

    print("--network=host" if pod.get("hostNetwork") else "--network=none")
    if pod.get("hostPID"):
        print("--pid=host")
    if container["securityContext"].get("privileged"):
        print("--privileged")
    if "runAsUser" in container["securityContext"]:
        print(f"--user={container['securityContext']['runAsUser']}")
    for mount in container.get("volumeMounts", []):
        print(f"--volume={paths[mount['name']]}:{mount['mountPath']}")
    print(image, *container["command"], sep="\n")


if __name__ == "__main__":
    main()
