package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/util/yaml"
)

// findSecrets lists the Secrets in manifests, which it reads with kubectl's decoder so that none is overlooked.
func findSecrets(manifests []byte, namespace string) ([]string, error) {
	var secrets []string
	for dec := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifests)); ; {
		var object map[string]any
		if err := dec.Decode(&object); errors.Is(err, io.EOF) {
			slices.Sort(secrets)
			return slices.Compact(secrets), nil
		} else if err != nil {
			return nil, fmt.Errorf("read the rendered manifests: %w", err)
		}
		secrets = appendSecrets(secrets, object, false, namespace)
	}
}

// appendSecrets adds object, or the items it lists. An item of a SecretList need not state its kind.
func appendSecrets(secrets []string, object map[string]any, inSecretList bool, namespace string) []string {
	if inSecretList || object["kind"] == "Secret" {
		metadata, _ := object["metadata"].(map[string]any)
		own, _ := metadata["namespace"].(string)
		name, _ := metadata["name"].(string)
		secrets = append(secrets, printable(cmp.Or(own, namespace)+"/"+name))
	}
	items, _ := object["items"].([]any)
	for _, item := range items {
		if item, ok := item.(map[string]any); ok {
			secrets = appendSecrets(secrets, item, object["kind"] == "SecretList", namespace)
		}
	}
	return secrets
}
