package diff

import "strings"

// defaults has, as JSON by "parent.key", what the server makes of an omitted field of a built-in kind.
var defaults = map[string]string{
	".type": `"Opaque"`, ".reclaimPolicy": `"Delete"`, ".volumeBindingMode": `"Immediate"`,
	".preemptionPolicy": `"PreemptLowerPriority"`, "roleRef.apiGroup": `"rbac.authorization.k8s.io"`,

	"spec.replicas": "1", "spec.revisionHistoryLimit": "10", "spec.progressDeadlineSeconds": "600",
	"spec.podManagementPolicy": `"OrderedReady"`, "strategy.type": `"RollingUpdate"`, "updateStrategy.type": `"RollingUpdate"`,
	"rollingUpdate.maxSurge": `"25%"`, "rollingUpdate.maxUnavailable": `"25%"`, "rollingUpdate.partition": "0",
	"persistentVolumeClaimRetentionPolicy.whenDeleted": `"Retain"`, "persistentVolumeClaimRetentionPolicy.whenScaled": `"Retain"`,

	"spec.backoffLimit": "6", "spec.completions": "1", "spec.parallelism": "1", "spec.completionMode": `"NonIndexed"`,
	"spec.suspend": "false", "spec.manualSelector": "false", "spec.podReplacementPolicy": `"TerminatingOrFailed"`,
	"spec.concurrencyPolicy": `"Allow"`, "spec.successfulJobsHistoryLimit": "3", "spec.failedJobsHistoryLimit": "1",

	"spec.dnsPolicy": `"ClusterFirst"`, "spec.restartPolicy": `"Always"`, "spec.schedulerName": `"default-scheduler"`,
	"spec.terminationGracePeriodSeconds": "30", "spec.enableServiceLinks": "true",
	"containers.terminationMessagePath": `"/dev/termination-log"`, "containers.terminationMessagePolicy": `"File"`,
	"probe.timeoutSeconds": "1", "probe.periodSeconds": "10", "probe.successThreshold": "1", "probe.failureThreshold": "3",
	"httpGet.scheme": `"HTTP"`, "httpGet.path": `"/"`, "fieldRef.apiVersion": `"v1"`, "resourceFieldRef.divisor": `"0"`,
	"configMap.defaultMode": "420", "secret.defaultMode": "420", "projected.defaultMode": "420", "downwardAPI.defaultMode": "420",
	"serviceAccountToken.expirationSeconds": "3600", "spec.volumeMode": `"Filesystem"`,

	"ports.protocol": `"TCP"`, "spec.type": `"ClusterIP"`, "spec.sessionAffinity": `"None"`, "clientIP.timeoutSeconds": "10800",
	"spec.internalTrafficPolicy": `"Cluster"`, "spec.externalTrafficPolicy": `"Cluster"`,
	"spec.ipFamilyPolicy": `"SingleStack"`, "spec.allocateLoadBalancerNodePorts": "true",

	"webhooks.failurePolicy": `"Fail"`, "webhooks.matchPolicy": `"Equivalent"`, "webhooks.timeoutSeconds": "10",
	"webhooks.reinvocationPolicy": `"Never"`, "rules.scope": `"*"`, "service.port": "443",
	"spec.minReplicas": "1", "conversion.strategy": `"None"`,
}

// kindDefaults take the place of defaults for one kind.
var kindDefaults = map[string]map[string]string{
	"DaemonSet":   {"rollingUpdate.maxSurge": "0", "rollingUpdate.maxUnavailable": "1"},
	"StatefulSet": {"rollingUpdate.maxUnavailable": "1"},
}

// omittedWhenZero are the fields that the server does not store when they are false or 0.
var omittedWhenZero = words(`hostNetwork hostPID hostIPC readOnly stdin stdinOnce tty paused minReadySeconds initialDelaySeconds
	hostPort nodePort publishNotReadyAddresses globalDefault preserveUnknownFields deprecated priority nullable`)

// freeForm are the maps whose keys are the user's own, and in which "" is a value.
var freeForm = words("labels annotations matchLabels nodeSelector selector data binaryData parameters")

// stamps are the labels and annotations that the server or an applier adds to what a bundle says.
var stamps = words(`kubernetes.io/metadata.name helm.toolkit.fluxcd.io/name helm.toolkit.fluxcd.io/namespace
	kustomize.toolkit.fluxcd.io/name kustomize.toolkit.fluxcd.io/namespace objectset.rio.cattle.io/hash objectset.rio.cattle.io/id`)

// isDefault reports whether value means the same as leaving it out of holder, the map on the side that lacks it.
func isDefault(id ID, at place, value any, holder map[string]any) bool {
	if at.top == "metadata" && (stamps[at.key] || at.key == "app.kubernetes.io/managed-by" && value == "Helm") {
		return true
	}
	if !id.IsBuiltIn() {
		return at.schema.isDefault(id, at.key, value)
	}
	if freeForm[at.parent] {
		return false
	}
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	text := canonical(value)
	if text == `""` && at.key != "storageClassName" || omittedWhenZero[at.key] && (text == "false" || text == "0") {
		return true
	}
	name := at.parent + "." + at.key
	switch {
	case strings.HasSuffix(at.parent, "Probe"):
		name = "probe." + at.key
	case at.parent == "initContainers":
		name = "containers." + at.key
	}
	if derived := derivedDefault(name, holder); derived != nil {
		return text == canonical(derived)
	}
	if want, ok := kindDefaults[id.Kind][name]; ok {
		return text == want
	}
	return text == defaults[name]
}

// derivedDefault returns a default that follows from the fields beside it, or nil.
func derivedDefault(name string, holder map[string]any) any {
	switch name {
	case "ports.targetPort":
		return holder["port"]
	case "spec.serviceAccount":
		return holder["serviceAccountName"]
	case "spec.serviceAccountName":
		return holder["serviceAccount"]
	case "names.listKind":
		return stringAt(holder, "kind") + "List"
	case "names.singular":
		return strings.ToLower(stringAt(holder, "kind"))
	case "containers.imagePullPolicy":
		image, _, pinned := strings.Cut(stringAt(holder, "image"), "@")
		_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		if tag == "latest" || tag == "" && !pinned {
			return "Always"
		}
		return "IfNotPresent"
	}
	return nil
}
