package kube

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
)

// ConfigMap returns the data and binaryData of a ConfigMap, by key.
func (c *Cluster) ConfigMap(ctx context.Context, namespace, name string) (map[string][]byte, error) {
	id := configMapID{namespace, name}
	if err := id.check(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	object, err := c.configMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if isDeclaredAbsent(err, name) {
		return nil, id.wrap(ErrNotFound)
	}
	if err != nil {
		return nil, id.wrap(c.explain(err, "the verb get"))
	}
	data, err := contentOf(object)
	if err != nil {
		return nil, id.wrap(err)
	}
	return data, nil
}

func (c *Cluster) configMaps(namespace string) dynamic.ResourceInterface {
	return c.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace(namespace)
}

type configMapID struct{ namespace, name string }

// check refuses what cannot name a ConfigMap. To the API, an empty namespace would mean all of them.
func (id configMapID) check() error {
	if len(validation.IsDNS1123Label(id.namespace)) > 0 {
		return fmt.Errorf("ConfigMap %q: %q is not a valid namespace: use up to 63 of a-z, 0-9 and inner '-'", id.name, id.namespace)
	}
	if len(validation.IsDNS1123Subdomain(id.name)) > 0 {
		return fmt.Errorf("ConfigMap %q: not a valid name: use up to 253 of a-z, 0-9 and inner '-' or '.'", id.name)
	}
	return nil
}

func (id configMapID) wrap(err error) error {
	return fmt.Errorf("ConfigMap %s/%s: %w", id.namespace, id.name, err)
}

// contentOf returns the entries of a ConfigMap, in a map that is never nil.
func contentOf(object runtime.Object) (map[string][]byte, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	var fields struct {
		Data       map[string]string `json:"data"`
		BinaryData map[string][]byte `json:"binaryData"`
	}
	if err := json.Unmarshal(text, &fields); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	content := fields.BinaryData
	if content == nil {
		content = map[string][]byte{}
	}
	for key, value := range fields.Data {
		content[key] = []byte(value)
	}
	return content, nil
}
