package commands

import "testing"

func TestEveryCommandTakesANameAsKubectlPrintsIt(t *testing.T) {
	d := newDesk(t)
	d.register("worker", `{spec: {taints: [{key: nodemark.io/not-ready, effect: NoSchedule}]}, status: {capacity: {cpu: "2", memory: 4Gi}}}`)
	const node = ` $(kubectl get nodes -o name)`
	d.run(`nodemark status`+node, 0, `^worker `)
	d.run(`nodemark capacity`+node, 0, `memory: 4096Mi`)
	d.run(`nodemark maintenance stop`+node, 0, `^worker: nothing withdrawn`)
	d.run(`nodemark describe`+node, 0, `^Node: +worker$`, `No agent has ever reported`)
	d.run(`nodemark plan`+node, 0, `^worker is not this machine`)
	d.run(`nodemark cleanup`+node, 0, `^worker: - taint nodemark.io/not-ready`, `^Nodes cleaned: 1`)
}
