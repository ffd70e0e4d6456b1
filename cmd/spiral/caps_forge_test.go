//go:build unix

package main

import (
	"testing"

	"spiral/store/forge/github"
)

func TestAMembersCommentRaisesNoCap(t *testing.T) {
	t.Parallel()
	r := newForgeTeam(t, github.Driver, false)
	r.owner.appendConfig("\n[budget]\nusd = 0.01\n")
	r.publishProject()
	r.runWithoutWarnings(4, "run")
	pull := r.requireOpenPull(1)
	r.host.AddComment("alice", pull.Number, "", 0, "/answer "+r.owner.findFirstAsk()+" 100000")
	r.runWithoutWarnings(4, "run")
	r.requireBotComment(pull.Number, "only an owner may raise a cap")
	r.owner.assertContains(r.owner.runSpiral("ledger"), "of its cap of $0.01")
}
