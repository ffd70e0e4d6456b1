package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The answers that let the film continue if the judge has given none.
const (
	acceptingAnswer = `{"candidates":[{"number":1,"observation":"Not judged."}],"best":1}`
	rejectingAnswer = `{"candidates":[{"number":1,"observation":"Not judged.","defects":["It has a planted fault."]}],"best":0}`
)

var (
	subjectPattern   = regexp.MustCompile(`<task .* subject="([^"]+)"`)
	imageFilePattern = regexp.MustCompile(`(?m)^Image file: (.*)$`)
)

// deriveRequestName returns a file name for the request about the asset name, which does not reveal the asset's fault.
func deriveRequestName(name string) string {
	return fmt.Sprintf("take-%x", sha256.Sum256([]byte(name)))[:11]
}

// runCritic handles one request of Spiral's critic. It saves the request about each take's first result in requestDirectory, and
// answers with the judge's answer if that exists. It answers any other request from the list of faults.
func runCritic(stdin io.Reader, stdout io.Writer, seed uint64, requestDirectory, seenDirectory string) error {
	data, err := io.ReadAll(stdin)
	if err != nil {
		return err
	}
	request, answer := string(data), []byte(acceptingAnswer)
	name := subjectPattern.FindStringSubmatch(request)[1]
	plantedFault, isTake := assignFaults(seed)[name]
	stem := filepath.Join(requestDirectory, deriveRequestName(name))
	// Code rejects a blank or frozen clip, so the first request about such a take concerns its second result.
	isFirstResult := isTake && plantedFault != blankClip && plantedFault != frozenClip && os.Mkdir(filepath.Join(seenDirectory, deriveRequestName(name)), 0o700) == nil
	if isFirstResult {
		if answer, err = os.ReadFile(stem + ".json"); errors.Is(err, fs.ErrNotExist) {
			answer, err = []byte(map[bool]string{true: acceptingAnswer, false: rejectingAnswer}[plantedFault == noFault]), saveRequest(stem, request)
		}
	}
	if err != nil {
		return err
	}
	_, err = stdout.Write(answer)
	return err
}

// saveRequest writes request and a copy of each of its images to files whose names start with stem.
func saveRequest(stem, request string) error {
	for i, match := range imageFilePattern.FindAllStringSubmatch(request, -1) {
		image, err := os.ReadFile(match[1])
		if err != nil {
			return err
		}
		path := fmt.Sprintf("%s-%d.jpg", stem, i+1)
		if err := os.WriteFile(path, image, 0o600); err != nil {
			return err
		}
		request = strings.Replace(request, match[1], path, 1)
	}
	return os.WriteFile(stem+".req", []byte(request), 0o600)
}
