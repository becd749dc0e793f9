package kube

import (
	"context"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
)

// retryPause is the least time between the starts of two rounds. Jitter may double it.
const retryPause = 400 * time.Millisecond

// watch reports on one ConfigMap until ctx ends. Every round begins with a list, which for one object is cheap,
// so no resourceVersion has to outlive a connection and rights that were taken away are noticed.
func (c *Cluster) watch(ctx context.Context, id configMapID, report func(view)) {
	for ctx.Err() == nil {
		pause := time.After(retryPause + rand.N(retryPause)) //nolint:gosec // Jitter is no secret.
		err := c.watchRound(ctx, id, report)
		if err != nil && !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
			report(view{err: id.wrap(c.explain(err, "the verbs get, list and watch"))})
		}
		select {
		case <-pause:
		case <-ctx.Done():
		}
	}
}

// watchRound lists and then watches, asking the API server to hang up after c.renewal.
// If it does not, the connection has died in silence, and the round fails.
func (c *Cluster) watchRound(ctx context.Context, id configMapID, report func(view)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.patience, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()

	content, events, err := c.listAndWatch(ctx, id)
	if err == nil {
		defer events.Stop()
		silence.Reset(c.renewal + c.patience)
		report(view{known: true, content: content})
		err = relay(events, report)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// listAndWatch returns the content of a ConfigMap, or nil if there is none, and the events that follow it.
func (c *Cluster) listAndWatch(ctx context.Context, id configMapID) (content map[string][]byte, events watch.Interface, err error) {
	// This selector is what lets a Role confined by resourceNames allow a list and a watch.
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", id.name).String()}
	list, err := c.configMaps(id.namespace).List(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	if len(list.Items) > 0 {
		if content, err = contentOf(&list.Items[0]); err != nil {
			return nil, nil, err
		}
	}
	options.ResourceVersion = list.GetResourceVersion()
	options.TimeoutSeconds = new(int64(c.renewal.Seconds()))
	events, err = c.configMaps(id.namespace).Watch(ctx, options)
	return content, events, err
}

// relay reports events until they end.
func relay(events watch.Interface, report func(view)) error {
	for event := range events.ResultChan() {
		switch event.Type {
		case watch.Added, watch.Modified:
			content, err := contentOf(event.Object)
			if err != nil {
				return err
			}
			report(view{known: true, content: content})
		case watch.Deleted:
			report(view{known: true})
		case watch.Error:
			return apierrors.FromObject(event.Object)
		case watch.Bookmark:
		}
	}
	return nil
}
