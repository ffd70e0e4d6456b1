package main

import (
	"regexp"
	"strings"
)

func testOffersInComments(r *forgeTeam) {
	r.owner.writeFile("pitches/ferry.md", "The last ferry. Ideas welcome.\n")
	r.owner.writeFile("pitches/library.md", "The library. Ideas welcome.\n")
	r.owner.appendConfig("\n[budget]\noffers = 2\n")
	r.publishProject()
	r.runWithoutWarnings(0, "run")
	pull := r.requireOpenPull(1)
	findOfferID := func(story string) string {
		match := regexp.MustCompile("drafts/" + story + ".md.*`/try (\\w+)`").FindStringSubmatch(pull.Body)
		if match == nil {
			r.t.Fatalf("no OFFER for the %s in:\n%s", story, pull.Body)
		}
		return match[1]
	}
	r.host.AddComment("stranger", pull.Number, "", 0, "/try "+findOfferID("library"))
	r.host.AddComment("alice", pull.Number, "", 0, "/dismiss "+findOfferID("library"))
	r.host.AddComment("bob", pull.Number, "", 0, "`/try "+findOfferID("ferry")+"`")
	r.runWithoutWarnings(0, "run")

	r.owner.assertContains(r.readRemoteFile("review/1", "drafts/ferry.md"), "gulls")
	r.owner.assertContains(r.auditRemote().runSpiral("log", "--why", "drafts/ferry.md"), "bob (a person): try the offer", "It is by the sea.")
	if callSheet := r.owner.runSpiral("calls"); strings.Contains(callSheet, "OFFER") || strings.Contains(r.owner.readFile("drafts/library.md"), "gulls") {
		r.t.Errorf("the dismissed OFFER was tried, or an OFFER is still pending:\n%s", callSheet)
	}
	r.requireBotComment(pull.Number, "writer has revised this")
}
