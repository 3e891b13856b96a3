package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/servicing"
)

const never = "never"

// Request is what one owner asks for, or the annotations that have no owner. The zero Request asks for nothing.
type Request struct {
	Owner string
	// Cause is servicing.Annotation or servicing.Force if maintenance is asked for.
	Cause string
	// Never is set if the node is to stay in service, whatever the signals say.
	Never  bool
	Action config.Action // empty for the usual one
	Reason string
	Until  *time.Time
	// InWindow is set if the request waits for the window, as a signal does.
	InWindow bool
	// By is who is said to have asked. It proves nothing.
	By string
	// ID tells this request from an earlier one that says the same.
	ID string
	// Done is the reboot that has fulfilled it, if one has.
	Done *Answer
	// Unreadable holds the keys of the annotations that could not be read.
	Unreadable []string
	// Fault says what is wrong with an owner's.
	Fault error
}

// Request reads the request that has no owner. What cannot be read changes nothing: a request
// that the agent has answered keeps what it had, and a new one is not made.
func (n Node) Request() Request {
	var r Request
	text := func(key string) string { return strings.TrimSpace(n.Annotations[key]) }
	last, answered := n.Record.Maintenance.Causes.Request("")

	value := strings.ToLower(text(marks.MaintenanceRequest))
	switch on, err := config.ParseBool(cmp.Or(value, "false")); {
	case value == never:
		return Request{Never: true}
	case value == servicing.Force:
		r.Cause = servicing.Force
	case on:
		r.Cause = servicing.Annotation
	case err != nil:
		r.Cause, r.Unreadable = last.Name, append(r.Unreadable, marks.MaintenanceRequest)
	default:
		return Request{}
	}

	var err error
	if action := text(marks.MaintenanceAction); action != "" {
		if r.Action, err = config.ParseAction(action); err != nil {
			r.Action, r.Unreadable = last.Action, append(r.Unreadable, marks.MaintenanceAction)
		}
	}
	if until := text(marks.MaintenanceUntil); until != "" {
		if r.Until, err = parseTime(until); err != nil {
			r.Until, r.Unreadable = last.Until, append(r.Unreadable, marks.MaintenanceUntil)
		}
	}
	if r.InWindow, err = config.ParseBool(cmp.Or(strings.ToLower(text(marks.MaintenanceInWindow)), "false")); err != nil {
		r.InWindow, r.Unreadable = last.InWindow, append(r.Unreadable, marks.MaintenanceInWindow)
	}
	if len(r.Unreadable) > 0 && !answered {
		return Request{Never: marks.Condition(n.Node, marks.ConditionMaintenance).Reason == ReasonNever, Unreadable: r.Unreadable}
	}
	r.Reason, r.By = text(marks.MaintenanceReason), text(marks.MaintenanceBy)
	if r.ID = text(marks.MaintenanceID); len(content.IsLabelValue(r.ID)) > 0 {
		r.ID, r.Unreadable = cmp.Or(last.ID, n.Record.Rebooted.idOf("")), append(r.Unreadable, marks.MaintenanceID)
	}
	return n.withDone(r)
}

func (n Node) withDone(r Request) Request {
	if answer, done := n.Record.Rebooted.Fulfil(r); done {
		r.Done = &answer
	}
	return r
}

func parseTime(text string) (*time.Time, error) {
	t, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err == nil {
		_, err = t.MarshalText() // Parse takes the offset +24:00, which the record could not hold
	}
	return &t, err
}

// Key returns that of the annotation that makes the request.
func (r Request) Key() string {
	if r.Owner != "" {
		return marks.RequestPrefix + r.Owner
	}
	return marks.MaintenanceRequest
}

// On returns a copy of node that has this request, and nothing of its owner's earlier one.
func (r Request) On(node *corev1.Node) *corev1.Node {
	out := marks.Apply(node, nil)
	for key, text := range r.annotations() {
		if delete(out.Annotations, key); text != "" {
			metav1.SetMetaDataAnnotation(&out.ObjectMeta, key, text)
		}
	}
	return out
}

func (r Request) annotations() map[string]string {
	if r.Owner != "" {
		return map[string]string{r.Key(): r.Text()}
	}
	var value, inWindow string
	switch {
	case r.Never:
		value = never
	case r.Cause == servicing.Force:
		value = servicing.Force
	case r.Cause != "":
		value = "true"
	}
	if r.InWindow {
		inWindow = "true"
	}
	return map[string]string{
		marks.MaintenanceRequest: value, marks.MaintenanceAction: string(r.Action), marks.MaintenanceReason: r.Reason,
		marks.MaintenanceUntil: r.untilText(), marks.MaintenanceInWindow: inWindow, marks.MaintenanceBy: r.By, marks.MaintenanceID: r.ID,
	}
}

// AsCause returns the request as the record holds it, with the usual action if it names none.
func (r Request) AsCause(usual config.Action) Cause {
	const maxBy = 100
	return Cause{
		Name: r.Cause, Action: cmp.Or(r.Action, usual), Owner: r.Owner, Reason: OneLine(r.Reason), By: shorten(r.By, maxBy), ID: r.ID,
		InWindow: r.InWindow, Until: r.Until,
	}
}

// End returns when the request lapses, or zero.
func (r Request) End() time.Time { return ptr.Deref(r.Until, time.Time{}) }

// Lapsed reports whether the request's time is up.
func (r Request) Lapsed(now time.Time) bool { return r.Until != nil && !now.Before(*r.Until) }

// Stands reports whether the request asks for maintenance at that time.
func (r Request) Stands(now time.Time) bool { return r.Cause != "" && !r.Lapsed(now) && r.Done == nil }

// Digest tells one request from another. Records store it, so the digest of a request must never change.
func (r Request) Digest() string {
	sum := sha256.Sum256(append(fmt.Appendln(nil, r.Cause, r.Action, r.End().Unix(), OneLine(r.Reason)), r.Owner+r.ID...))
	return fmt.Sprintf("%x", sum[:4])
}
