package cli

import (
	"sync"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/internal/kube"
	"github.com/larder-cache/larder/internal/render"
)

// clusterFlags say which cluster a command reads.
type clusterFlags struct{ kubeconfig, context string }

func (f *clusterFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(nonEmpty(&f.kubeconfig, "FILE"), "kubeconfig", "the kubeconfig to use (default: KUBECONFIG, as kubectl)")
	cmd.Flags().Var(nonEmpty(&f.context, "NAME"), "context", "the context to use (default: the current one)")
}

func (f *clusterFlags) connect() (*kube.Cluster, error) { return kube.Connect(f.kubeconfig, f.context) }

// configMaps connects on first use, so a manifest with no ConfigMap needs no cluster.
func (f *clusterFlags) configMaps() func() (render.ConfigMaps, error) {
	return sync.OnceValues(func() (render.ConfigMaps, error) { return f.connect() })
}
