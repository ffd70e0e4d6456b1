package main

import (
	"path/filepath"
	"testing"

	"spiral/render/provenance"
)

// copyWithFlippedBit copies a file and its attestation, with one bit changed near its end.
func (s shell) copyWithFlippedBit(name, envelopePath string) string {
	data, copyPath := []byte(s.readFile(name)), "../flipped"+filepath.Ext(name)
	data[len(data)-100] ^= 1
	s.writeFile(copyPath, string(data))
	s.writeFile(copyPath+".intoto.json", s.readFile(envelopePath))
	return copyPath
}

func TestExternalVerifiersAcceptAnExportAndRejectAFlippedBit(t *testing.T) {
	t.Parallel()
	requireProgram(t, "ffmpeg")
	film := newShell(t).initShortFilm("Title: Tide & <Time>\n\nEXT. QUAY - DAWN\n\nGulls rise. A bell rings.\n\nANN\n=1+1, <b>says</b> the tide.\n", "")
	film.runSpiral("run", "--take-guesses")
	film.runSpiral("export", "cut")
	film.runSpiral("export", "stills")
	film.requireExit(0, "ffmpeg", "-v", "error", "-xerror", "-i", "exports/cut.mp4", "-f", "null", "-")
	for name, stem := range map[string]string{"exports/cut.mp4": "exports/cut.mp4", "exports/stills/0001-quay-01.png": "exports/stills/attestation"} {
		corruptedPath := film.copyWithFlippedBit(name, stem+".intoto.json")
		film.requireContains(film.runSpiral("verify", name), "Verified", "producer attests", "algorithmicMedia")
		film.requireContains(film.requireRejected(3, "verify", corruptedPath), "has been changed")
		t.Run("c2pa "+filepath.Ext(name), func(t *testing.T) {
			requireProgram(t, "c2pa-judge")
			validReport, _ := film.requireExit(0, "c2pa-judge", name)
			invalidReport, _ := film.requireExit(0, "c2pa-judge", corruptedPath)
			film.requireContains(validReport, `"validation_state":"Valid"`, `"title":"takes/quay/01"`)
			film.requireContains(invalidReport, `"validation_state":"Invalid"`, "Hash.mismatch")
		})
		t.Run("cosign "+filepath.Ext(name), func(t *testing.T) {
			requireProgram(t, "cosign")
			args := []string{"verify-blob-attestation", "--offline", "--insecure-ignore-tlog", "--type", provenance.PredicateType, "--key", stem + ".pub.pem", "--signature", stem + ".intoto.json"}
			film.requireExit(0, "cosign", append(args, name)...)
			film.requireExit(1, "cosign", append(args, corruptedPath)...)
		})
	}
	film.requireCleanCheckout()
}
