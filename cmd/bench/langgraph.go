package main

import (
	"context"
	_ "embed"
	"errors"
	"log"
	"os"
	"path/filepath"
	"time"
)

const (
	langGraphDir = ".cache/langgraph"
	// langGraphWakeCount is lower than Spiral's wake count, because a large state writes megabytes per wake.
	langGraphWakeCount   = 300
	langGraphWarmUpCount = 50
)

var (
	//go:embed langgraph/package.json
	langGraphManifest string
	//go:embed langgraph/wakes.mjs
	langGraphScript string
)

// langGraphJob and langGraphResult are the types Job and Result of wakes.mjs.
type langGraphJob struct {
	Database  string   `json:"database"`
	Delta     bool     `json:"delta"`
	Artifacts []string `json:"artifacts"`
	WarmUp    []string `json:"warmUp"`
	Drafts    []string `json:"drafts"`
}

type langGraphResult struct {
	Nanoseconds time.Duration `json:"nanoseconds"`
	Bytes       int64         `json:"bytes"`
}

// langGraphChannel is a channel type in which LangGraph can store the artifacts.
type langGraphChannel struct {
	name    string
	isDelta bool
}

var langGraphChannels = []langGraphChannel{{"LangGraph", false}, {"LangGraph, DeltaChannel (beta)", true}}

func (b *bench) measureLangGraph(ctx context.Context, channel langGraphChannel, artifactCount int) (rate, storage baseline, err error) {
	if rate = b.newBaseline(channel.name, "node", "npm"); rate.skipReason == "" {
		if err := b.installLangGraph(ctx); err != nil {
			log.Print(err)
			rate.skipReason = "`npm install` failed in " + langGraphDir + "; it requires Node.js 26, a registry, Python, make and a C++ compiler"
		}
	}
	if storage = rate; rate.skipReason != "" {
		return rate, storage, nil
	}
	if err := (fileSet{"wakes.mjs": langGraphScript}).writeTo(langGraphDir); err != nil {
		return rate, storage, err
	}
	dir, err := os.MkdirTemp(b.tempDir, "langgraph-")
	if err != nil {
		return rate, storage, err
	}
	source, nodeProcess := b.text.cloneAt(0), command{"node", filepath.Join(langGraphDir, "wakes.mjs")}.newProcess(ctx)
	nodeProcess.Env = append(os.Environ(), "LANGSMITH_TRACING=false", "LANGCHAIN_TRACING_V2=false")
	result, err := exchangeJSON[langGraphResult](nodeProcess, langGraphJob{
		Database: filepath.Join(dir, "checkpoints.db"), Delta: channel.isDelta, Artifacts: source.nextTexts(artifactCount, artifactBytes),
		WarmUp: source.nextTexts(langGraphWarmUpCount, artifactBytes), Drafts: source.nextTexts(langGraphWakeCount, artifactBytes),
	})
	rate.result, storage.result = newRate(langGraphWakeCount, result.Nanoseconds), newSize(result.Bytes/langGraphWakeCount)
	return rate, storage, errors.Join(err, os.RemoveAll(dir))
}

// installLangGraph runs `npm install`, unless it has already succeeded with the same manifest.
func (b *bench) installLangGraph(ctx context.Context) error {
	const stampFile = "installed.json"
	if installedManifest, err := os.ReadFile(filepath.Join(langGraphDir, stampFile)); err == nil && string(installedManifest) == langGraphManifest {
		return nil
	}
	if err := (fileSet{"package.json": langGraphManifest}).writeTo(langGraphDir); err != nil {
		return err
	}
	log.Printf("Installing LangGraph in %s, which compiles SQLite.", langGraphDir)
	npmProcess := command{"npm", "install", "--no-package-lock", "--no-audit", "--no-fund"}.newProcess(ctx)
	npmProcess.Dir, npmProcess.Env = langGraphDir, append([]string{"npm_config_build_from_source=true"}, b.originalEnv...)
	if err := runProcess(npmProcess); err != nil {
		return err
	}
	return fileSet{stampFile: langGraphManifest}.writeTo(langGraphDir)
}
