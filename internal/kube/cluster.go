// Package kube reads objects from a Kubernetes API server and follows their changes.
// It never writes to a cluster, and must not know what the objects are for.
package kube

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// Cluster is a client of one API server. It is safe for concurrent use.
type Cluster struct {
	config *rest.Config
	client dynamic.Interface
	raw    rest.Interface // for discovery

	// namespace finds the namespace of the context.
	namespace func() (name string, overridden bool, err error)

	patience time.Duration // how long the API server may take to answer
	renewal  time.Duration // how long one watch lasts, in whole seconds
	pageSize int64         // how many objects one answer to a list may hold
}

// silenceKlog keeps client-go, which logs through a global, off standard error.
var silenceKlog = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// Connect finds a cluster as kubectl does: in the kubeconfig file, else in those that KUBECONFIG lists or the default one,
// else around the pod it runs in. An empty context means the current one. It contacts nobody and, unlike kubectl,
// guesses no address when nothing is configured.
func Connect(kubeconfig, context string) (*Cluster, error) {
	silenceKlog()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	rules.MigrationRules = nil // They write to the home folder.
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no Kubernetes cluster is configured in %s: choose a context, set KUBECONFIG, or run in a pod with a service account",
			strings.Join(rules.GetLoadingPrecedence(), ", "))
	}
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	config.UserAgent = "larder"
	config.QPS = -1 // The API server does its own throttling.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	raw, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, fmt.Errorf("use kubeconfig: %w", err)
	}
	return &Cluster{
		config: config, client: dynamic.New(raw), raw: raw, namespace: loader.Namespace,
		patience: 10 * time.Second, renewal: 30 * time.Second, pageSize: 500,
	}, nil
}

// ErrNotFound means that the API server itself said the object does not exist. A proxy's 404 is another error.
var ErrNotFound = errors.New("not found")
