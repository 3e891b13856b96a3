package main

import (
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func deleteLease(ctx context.Context, m *member, r roll) error {
	return m.run.hitLease(ctx, leaseDeleted, r, func(lease coordinationv1.Lease) (bool, error) {
		return true, m.Client.CoordinationV1().Leases(m.run.name).Delete(ctx, lease.Name, metav1.DeleteOptions{})
	})
}

func damageLease(ctx context.Context, m *member, r roll) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"nodemark.io/slots":%q}}}`,
		pick(&r, `{not JSON`, `{"version":1}`, `{"version":1,"holders":[{"node":"ghost","uid":"1","claim":"1"}]}`))
	return m.run.hitLease(ctx, leaseDamaged, r, func(lease coordinationv1.Lease) (bool, error) {
		after, err := m.Client.CoordinationV1().Leases(m.run.name).Patch(ctx, lease.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err == nil && after.ResourceVersion != lease.ResourceVersion, err
	})
}

// hitLease applies hit to the Lease of any budget, if there is one yet.
func (r *run) hitLease(ctx context.Context, k kind, roll roll, hit func(coordinationv1.Lease) (changed bool, err error)) error {
	r.writing.RLock()
	defer r.writing.RUnlock()
	list, err := r.cluster.Client.CoordinationV1().Leases(r.name).List(ctx, metav1.ListOptions{})
	if err != nil || len(list.Items) == 0 {
		return err
	}
	changed, err := hit(pick(&roll, list.Items...))
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err == nil && changed {
		r.delivered.add(k, 1)
	}
	return err
}
