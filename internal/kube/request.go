package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/larder-cache/larder/internal/diff"
)

// maxRequests is how many requests one call keeps in flight.
const maxRequests = 16

// inParallel calls request for each index below n, and returns each one's error. It fails as a whole only when ctx ends
// or the credentials are refused, for then no other request could succeed.
func inParallel(ctx context.Context, n int, request func(ctx context.Context, i int) error) (faults []error, err error) {
	faults = make([]error, n)
	requests, running := errgroup.WithContext(ctx)
	requests.SetLimit(maxRequests)
	for i := 0; i < n && running.Err() == nil; i++ {
		requests.Go(func() error {
			if faults[i] = request(running, i); apierrors.IsUnauthorized(faults[i]) {
				return faults[i]
			}
			return nil
		})
	}
	if err := requests.Wait(); err != nil {
		return nil, err
	}
	return faults, ctx.Err()
}

// get returns one object, or ErrNotFound.
func (c *Cluster) get(ctx context.Context, r resource, namespace, name string) (diff.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	item, err := c.client.Resource(r.GroupVersionResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if isDeclaredAbsent(err, name) {
		return diff.Object{}, ErrNotFound
	}
	if err != nil {
		return diff.Object{}, c.explain(err, "the verb get")
	}
	return r.object(item), nil
}

// list returns the objects of every page, or none. An empty namespace means all of them.
func (c *Cluster) list(ctx context.Context, r resource, namespace string, options metav1.ListOptions) ([]diff.Object, error) {
	var objects []diff.Object
	options.Limit = c.pageSize
	for {
		pageCtx, cancel := context.WithTimeout(ctx, c.patience)
		page, err := c.client.Resource(r.GroupVersionResource).Namespace(namespace).List(pageCtx, options)
		cancel()
		if err != nil {
			return nil, c.explain(err, "the verb list")
		}
		for i := range page.Items {
			objects = append(objects, r.object(&page.Items[i]))
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return objects, nil
		}
	}
}

func (r resource) object(item *unstructured.Unstructured) diff.Object {
	id := diff.ID{Group: r.Group, Kind: r.kind, Namespace: item.GetNamespace(), Name: item.GetName()}
	return diff.Object{ID: id, Body: item.Object, Live: true}
}

// explain adds what client-go's errors leave out. verbs are those that the failed job needs.
func (c *Cluster) explain(err error, verbs string) error {
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; grant %s on it", err, verbs)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the API server refused the credentials: %w", err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer in time from the API server at %s: %w", c.config.Host, context.DeadlineExceeded)
	}
	return err
}

// isDeclaredAbsent tells the API server's word on the named object from any other 404, which client-go dresses up alike.
func isDeclaredAbsent(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	details := status.ErrStatus.Details
	return details != nil && details.Name == name
}

// listing is one list to ask for.
type listing struct {
	resource

	namespace string
}

// listAll returns the objects of the listings that succeed, and each listing's error.
func (c *Cluster) listAll(ctx context.Context, listings []listing, options metav1.ListOptions) (objects []diff.Object, faults []error, err error) {
	lists := make([][]diff.Object, len(listings))
	faults, err = inParallel(ctx, len(listings), func(ctx context.Context, i int) (err error) {
		lists[i], err = c.list(ctx, listings[i].resource, listings[i].namespace, options)
		return err
	})
	return slices.Concat(lists...), faults, err
}
