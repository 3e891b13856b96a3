package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodemark/nodemark/internal/facts"
)

// DaemonSet passes when it has a working pod on this node, or will never have one.
type DaemonSet struct {
	Namespace, Name string
}

func (DaemonSet) target() {}

func parseDaemonSet(text string) (Gate, error) {
	namespace, name, both := strings.Cut(argument(text), "/")
	switch {
	case !both:
		return Gate{}, errors.New("it needs a namespace and a name")
	case len(content.IsDNS1123Label(namespace)) > 0:
		return Gate{}, fmt.Errorf("%q cannot be a namespace", namespace)
	case len(content.IsDNS1123Subdomain(name)) > 0:
		return Gate{}, fmt.Errorf("%q cannot be the name of a DaemonSet", name)
	}
	d := DaemonSet{namespace, name}
	return Gate{Target: d, Check: func(in Input) Verdict { return d.check(in, in.Facts.Probes[text]) }}, nil
}

func (d DaemonSet) check(in Input, result facts.Fact[facts.Probe]) Verdict {
	probe, known := result.Get()
	switch {
	case result.Err() != nil:
		return Verdict{Why: result.Err().Error(), Kind: Unknown}
	case !known:
		return untested()
	case probe.DaemonSet == nil:
		return Verdict{Why: fmt.Sprintf("there is no DaemonSet %s in the namespace %s", d.Name, d.Namespace), Kind: Broken}
	}

	pods := slices.DeleteFunc(slices.Clone(probe.DaemonSet.Pods), func(p facts.Pod) bool { return p.Terminating })
	v := anyWorks(pods, in.Facts.BootTime)
	if v.Passed() || v.Kind != Failing {
		return v
	}
	where, outlook := placement(probe.DaemonSet.Template), in.Outlook
	outlook.Transient = slices.Concat(outlook.Transient, keys(in.Guards))
	// A pod that is here is waited for, whatever the template says by now.
	if len(pods) == 0 && !where.targets(in.Node, nil, outlook.Transient) && !where.targets(outlook.Node, nil, outlook.Transient) {
		if v = where.ruledOut(outlook); !v.Passed() && len(in.Facts.Pending()) > 0 {
			v.Kind = Unknown
		}
		return v
	}
	if taint, found := where.repelledBy(in.Guards); found {
		return Verdict{Why: "the DaemonSet does not tolerate the taint " + taint.ToString() + " that waits for it, which is a deadlock; add the toleration", Kind: Broken}
	}
	if taint, found := where.repelledBy(in.Node.Spec.Taints); found && len(pods) == 0 {
		v.Why += ", and does not tolerate the taint " + taint.ToString()
	}
	return v
}

// anyWorks passes if one of the pods does, so that the other one of a rolling update makes no difference.
func anyWorks(pods []facts.Pod, bootTime facts.Fact[time.Time]) Verdict {
	v := Verdict{Why: "the DaemonSet has no pod running on this node"}
	for _, pod := range pods {
		switch boot, known := bootTime.Get(); {
		case !pod.Ready:
			v.Why = "the pod " + pod.Name + " is not Ready"
		case !known:
			return unknown("the host", bootTime)
		case pod.Started.Before(boot.Truncate(time.Second)): // the API keeps whole seconds
			v.Why = "the pod " + pod.Name + " has not started since the host booted"
		default:
			return Verdict{}
		}
	}
	return v
}

func keys(taints []corev1.Taint) []string {
	var all []string
	for _, t := range taints {
		all = append(all, t.Key)
	}
	return all
}
