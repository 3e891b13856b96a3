package cleanup

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

func TestAPurgeLeavesADoneRequestDone(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		marks.RequestPrefix + "a": `{"action":"reboot"}`,
		marks.Owned:               `{"readyInBoot":"b","rebooted":[{"key":"request:a"}],"version":1}`,
	}}}
	p, err := Make(config.Config{}, node, Options{Purge: true}, time.Now())
	if n := state.Of(p.Node); err != nil || n.Requests().Of("a").Done == nil || n.Record.ReadyInBoot != "" {
		t.Errorf("got %v, %v", p.Node.Annotations, err)
	}
}
