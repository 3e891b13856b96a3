package main

import (
	"context"
	"iter"
	"math/rand/v2"
)

// kind is what a fault is counted as.
type kind string

// The kinds that are counted somewhere other than in the table of faults.
const (
	apiRestart   kind = "API server killed and restarted"
	agentKilled  kind = "agent killed with SIGKILL"
	clockJump    kind = "clock jump"
	lostReply    kind = "write applied, reply lost"
	conflict     kind = "409"
	throttled    kind = "429"
	serverError  kind = "500"
	overtaken    kind = "rival taint while a patch is on its way"
	watchBroken  kind = "watch broken"
	watchExpired kind = "watch expired"
	metadataBad  kind = "metadata fails"
	metadataSlow kind = "metadata stalls"
	nvmlHang     kind = "NVML hangs"
	reregistered kind = "Node deleted and registered again"
	rebooted     kind = "machine rebooted unasked"
	linkCut      kind = "link cut"
	slowWrites   kind = "writes take 3 s"
	specRefused  kind = "changes of the spec refused"
	leaseDeleted kind = "Lease deleted"
	leaseDamaged kind = "Lease damaged"
)

// fault is one thing that can happen to a node. It adds itself to the tally if and when it is delivered.
type fault struct {
	kind kind
	// weight is how often it is picked, relative to the others.
	weight  int
	inflict func(ctx context.Context, m *member, roll roll) error
}

func faults() []fault {
	return []fault{
		{agentKilled, 14, killAgent},
		{clockJump, 30, jumpClock},
		{metadataBad, 30, failMetadata},
		{metadataSlow, 12, stallMetadata},
		{nvmlHang, 40, hangNVML},
		{watchBroken, 20, breakWatch},
		{watchExpired, 5, expireWatch},
		{reregistered, 8, reregister},
		{rebooted, 6, rebootUnasked},
		{leaseDeleted, 3, deleteLease},
		{leaseDamaged, 3, damageLease},
		{"", 12, requireReboot},
		{"", 40, requestReboot},
		{"", 30, rebootByHand},
		{"", 15, troubleHelper},
		{"", 30, schedulePod},
		onRequest(lostReply, 70),
		onRequest(conflict, 60),
		onRequest(throttled, 50),
		onRequest(serverError, 50),
		onRequest(overtaken, 60),
		forAWhile(linkCut, 6),
		forAWhile(slowWrites, 3),
		forAWhile(specRefused, 20),
		byRival("rival taint", 100, rivalTaint),
		byRival("rival label", 70, rivalLabel),
		byRival("rival exclusion", 45, rivalExclusion),
		byRival("rival cordon or uncordon", 45, rivalCordon),
		byRival("rival takes or deletes a fixed mark", 60, rivalFixedMark),
		byRival("rival changes or deletes a mark under nodemark.io/", 70, drift),
		byRival("startup taint put back", 20, startupTaint),
		byRival("record damaged", 12, damageRecord),
		byRival("record from a later release", 15, extendRecord),
		byRival("record deleted", 8, deleteRecord),
		byRival("state label forged", 8, forgeState),
		byRival("Ready flaps", 30, flapReady),
		byRival("the network flaps", 20, flapNetwork),
		byRival("request garbled", 10, garbleRequest),
		byRival("owner's request garbled", 10, garbleOwnersRequest),
		byRival("", 80, reportBoot),
		// Causes of maintenance are the agent's daily work, and so are not counted.
		byRival("", 35, patiently(request)),
		byRival("", 50, patiently(ownersRequest)),
		byRival("", 25, patiently(signalOnNode)),
		byRival("", 40, strengthenRequest),
		byRival("", 200, finishWork),
	}
}

// kinds returns those that each run must deliver.
func kinds() []kind {
	all := []kind{apiRestart}
	for _, f := range faults() {
		if f.kind != "" {
			all = append(all, f.kind)
		}
	}
	return all
}

// roll settles the details of a step.
type roll uint32

// pick returns one of the choices, and uses up that part of the roll.
func pick[T any](r *roll, choices ...T) T {
	choice := choices[int(*r%roll(len(choices)))]
	*r /= roll(len(choices))
	return choice
}

type step struct {
	fault
	roll roll
}

// schedule yields the steps of one node. They depend on nothing but the arguments.
func schedule(seed uint64, node int) iter.Seq[step] {
	return func(yield func(step) bool) {
		var urn []fault
		for _, f := range faults() {
			for range f.weight {
				urn = append(urn, f)
			}
		}
		random := rand.New(rand.NewPCG(seed, uint64(node)))
		for {
			if !yield(step{urn[random.IntN(len(urn))], roll(random.Uint32())}) {
				return
			}
		}
	}
}
