package kube

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/rest"
)

// A list that passed for complete without its last pods would end a drain too soon.
func TestAListThatIsCutShortIsAnError(t *testing.T) {
	list := &corev1.PodList{Items: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b"}}}}
	var reply bytes.Buffer
	if err := protobuf.NewSerializer(nil, nil).Encode(list, &reply); err != nil {
		t.Fatal(err)
	}
	var size atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(reply.Bytes()[:size.Load()]) }))
	defer server.Close()
	client, err := newClient(&rest.Config{Host: server.URL, QPS: -1}, "")
	if err != nil {
		t.Fatal(err)
	}
	for n := range reply.Len() + 1 {
		size.Store(int64(n))
		var names []string
		err := client.EachPod(t.Context(), PodQuery{Node: "n"}, func(pod *corev1.Pod) { names = append(names, pod.Name) })
		if err == nil && !slices.Equal(names, []string{"a", "b"}) || err != nil && n == reply.Len() {
			t.Errorf("%d of %d bytes read as %v, %v", n, reply.Len(), names, err)
		}
	}
}
