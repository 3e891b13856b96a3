package kube

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

// reflector runs a cache.Reflector with functions in place of its store. They are called on the goroutine of run.
type reflector[T runtime.Object] struct {
	namespace, resource          string
	labelSelector, fieldSelector string
	freshness                    Freshness // of each list

	onList   func(all []T)
	onChange func(object T, deleted bool)
	// onError gets why a list or a watch failed. A list comes next.
	onError func(error)
	// onWatch, if set, is told that a watch has opened.
	onWatch func()
}

// run lists and watches until ctx ends, through any outage.
func (r reflector[T]) run(ctx context.Context, c *Client) {
	var failure error // of the last request, before the reflector rewords it
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (page runtime.Object, _ error) {
			page, failure = r.list(ctx, c, options)
			return page, failure
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (stream watch.Interface, _ error) {
			options.Watch = true
			if stream, failure = r.request(c, options).Watch(ctx); failure != nil {
				// Given the error's type, the reflector would try to resume. A restarted server refuses that.
				return nil, errors.New(failure.Error())
			}
			if r.onWatch != nil {
				r.onWatch()
			}
			return stream, nil
		},
	}
	// This spreads a fleet's retries over 5 to 10 s. The default could hide a request for a minute after an outage.
	backoff := wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: 5 * time.Second}
	var example T
	inner := cache.NewReflectorWithOptions(plainList{source}, example, r, cache.ReflectorOptions{Name: r.resource, Backoff: &backoff})
	if r.freshness == Latest {
		inner.WatchListPageSize = pageSize // not for a cached list, which paging could send to etcd
	}
	// This is the reflector's own loop, which tells nobody of an error. It ends only with ctx.
	_ = backoff.DelayWithReset(clock.RealClock{}, 2*time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if err := inner.ListAndWatchWithContext(ctx); err != nil && ctx.Err() == nil {
			r.onError(cmp.Or(failure, err))
			cache.DefaultWatchErrorHandler(ctx, inner, err)
		}
		return false, nil
	})
}

func (r reflector[T]) request(c *Client, options metav1.ListOptions) *rest.Request {
	options.LabelSelector, options.FieldSelector = r.labelSelector, r.fieldSelector
	return c.core.Get().Namespace(r.namespace).Resource(r.resource).VersionedParams(&options, c.params)
}

func (r reflector[T]) list(ctx context.Context, c *Client, options metav1.ListOptions) (runtime.Object, error) {
	if r.freshness == Latest {
		options.ResourceVersion = ""
	}
	request := r.request(c, options).Timeout(requestTimeout)
	if options.ResourceVersion != "" {
		// After etcd has been restored that version is too new, and retries would hide that until the timeout.
		request.MaxRetries(0)
	}
	page, err := request.Do(ctx).Get()
	if nodes, ok := page.(*corev1.NodeList); ok {
		for i := range nodes.Items {
			slim(&nodes.Items[i]) // now, since the reflector holds all pages at once
		}
	}
	return page, err
}

// plainList keeps the reflector from asking for its list as a stream, which Kubernetes 1.30 refuses.
type plainList struct{ *cache.ListWatch }

func (plainList) IsWatchListSemanticsUnSupported() bool { return true }

func (r reflector[T]) Add(object any) error { return r.Update(object) }

func (r reflector[T]) Update(object any) error {
	r.onChange(object.(T), false)
	return nil
}

func (r reflector[T]) Delete(object any) error {
	r.onChange(object.(T), true)
	return nil
}

func (r reflector[T]) Replace(objects []any, _ string) error {
	all := make([]T, len(objects))
	for i, object := range objects {
		all[i] = object.(T)
	}
	r.onList(all)
	return nil
}

func (reflector[T]) Resync() error { return nil }
