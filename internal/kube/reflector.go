package kube

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

// reflector runs a cache.Reflector with functions in place of its store. They are called on the goroutine of run.
type reflector[T any, P interface {
	message[T]
	runtime.Object
}] struct {
	namespace, resource          string
	labelSelector, fieldSelector string
	freshness                    Freshness // of each list

	// trim cuts an object of a list down to what onList needs, since all are held at once. It returns nil to leave it out.
	trim     func(P) P
	onList   func(all []P)
	onChange func(object P, deleted bool)
	// onError gets why a list or a watch failed. A list comes next.
	onError func(error)
	// onWatch, if set, is told that a watch has opened.
	onWatch func()
}

// run lists and watches until ctx ends, through any outage.
func (r reflector[T, P]) run(ctx context.Context, c *Client) {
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
	var example P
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

func (r reflector[T, P]) request(c *Client, options metav1.ListOptions) *rest.Request {
	options.LabelSelector, options.FieldSelector = r.labelSelector, r.fieldSelector
	return c.core.Get().Namespace(r.namespace).Resource(r.resource).VersionedParams(&options, c.params)
}

func (r reflector[T, P]) list(ctx context.Context, c *Client, options metav1.ListOptions) (runtime.Object, error) {
	if r.freshness == Latest {
		options.ResourceVersion = ""
	}
	request := r.request(c, options)
	if options.ResourceVersion != "" {
		// After etcd has been restored that version is too new, and retries would hide that until the timeout.
		request.MaxRetries(0)
	}
	var page internalversion.List
	var err error
	page.ListMeta, err = eachItem(ctx, request, func(item P) bool {
		if item = r.trim(item); item != nil {
			page.Items = append(page.Items, item)
		}
		return true
	})
	return &page, err
}

// plainList keeps the reflector from asking for its list as a stream, which Kubernetes 1.30 refuses.
type plainList struct{ *cache.ListWatch }

func (plainList) IsWatchListSemanticsUnSupported() bool { return true }

func (r reflector[T, P]) Add(object any) error { return r.Update(object) }

func (r reflector[T, P]) Update(object any) error {
	r.onChange(object.(P), false)
	return nil
}

func (r reflector[T, P]) Delete(object any) error {
	r.onChange(object.(P), true)
	return nil
}

func (r reflector[T, P]) Replace(objects []any, _ string) error {
	all := make([]P, len(objects))
	for i, object := range objects {
		all[i] = object.(P)
	}
	r.onList(all)
	return nil
}

func (reflector[T, P]) Resync() error { return nil }
