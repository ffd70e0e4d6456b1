package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"spiral/harness/assets"
	"spiral/harness/project"
	"spiral/templates/film/edit"
	"spiral/templates/film/export"
)

const (
	shortScreenplay = "screenplays/brick-and-steel.fountain"
	largeTakeBytes  = 2 << 30
)

func (b *bench) benchmarkExport(ctx context.Context) error {
	if b.corpusDir == "" || !isInstalled("ffmpeg") || !isInstalled("espeak-ng") {
		b.addRow(row{label: "`export cut`", skipReason: "install ffmpeg and espeak-ng, and set SPIRAL_CORPUS to a directory with " + shortScreenplay})
		return nil
	}
	dir := b.tempPath("short")
	if err := b.initFilm(ctx, dir, shortScreenplay); err != nil {
		return err
	}
	usages, err := measureCommands(ctx, 1, b.spiralCommand(dir, "run", "--take-guesses"), b.spiralCommand(dir, "export", "cut"))
	if err != nil {
		return err
	}
	b.addRow(row{label: "Short film, from screenplay to signed MP4", spiral: newDuration(usages[0].WallTime + usages[1].WallTime), target: target{limit: newDuration(time.Minute)}})
	cut, ffmpegCommand, err := b.prepareFFmpegBaseline(ctx, dir)
	if err != nil {
		return err
	}
	if err = os.RemoveAll(filepath.Join(dir, ".git", "spiral", "segments")); err != nil {
		return err
	}
	exportCutCommand, middleShot := b.spiralCommand(dir, "export", "cut", "--clean"), &cut.Shots[len(cut.Shots)/2]
	usages, err = measureCommands(ctx, 1, ffmpegCommand, exportCutCommand, b.spiralCommand(dir, "note", middleShot.Path, "135mm"), b.spiralCommand(dir, "run"), exportCutCommand)
	if err != nil {
		return err
	}
	ffmpegTime, firstExport, secondExport := newDuration(usages[0].WallTime), newDuration(usages[1].WallTime), newDuration(usages[4].WallTime)
	b.addRow(row{label: fmt.Sprintf("`export cut`, %d takes", len(cut.Shots)), spiral: firstExport, baseline: baseline{name: "ffmpeg", result: ffmpegTime}, target: target{maxRatio: 1.2}})
	b.addRow(row{label: "`export cut` after one changed shot", spiral: secondExport, baseline: baseline{name: "the first export", result: firstExport}, target: target{maxRatio: 0.1}})
	return b.measureLargeTake(ctx, dir, middleShot.Picture.Name)
}

// prepareFFmpegBaseline returns one ffmpeg command that joins the takes, audio and subtitles of cut, with the encoders of `export cut`.
func (b *bench) prepareFFmpegBaseline(ctx context.Context, dir string) (cut *edit.Cut, ffmpegCommand command, err error) {
	if err := runCommands(ctx, b.spiralCommand(dir, "export", "timeline"), b.spiralCommand(dir, "export", "subtitles")); err != nil {
		return nil, nil, err
	}
	err = b.withProject(ctx, dir, func(p *project.Project) error {
		items, err := p.OpenAssets().ListItems(p.Gateway.State())
		if err == nil {
			cut, err = edit.AssembleCut(assets.Project{State: p.Gateway.State(), ReadText: p.Gateway.ReadText}, items)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	exportDir := filepath.Join(dir, "exports")
	concatFile := filepath.Join(exportDir, "takes.txt")
	ffmpegCommand = command{"ffmpeg", "-nostdin", "-v", "error", "-y", "-f", "concat", "-safe", "0", "-i", concatFile, "-i", filepath.Join(exportDir, "cut.srt")}
	var concatList, filterGraph, mixerInputs strings.Builder
	for _, shot := range cut.Shots {
		fmt.Fprintf(&concatList, "file %s\nduration %.3f\n", export.MediaFilePath(shot.Picture), shot.Length.Seconds())
	}
	for i, sound := range cut.Sounds {
		ffmpegCommand = append(ffmpegCommand, "-i", filepath.Join(exportDir, export.MediaFilePath(sound.Take)))
		fmt.Fprintf(&filterGraph, "[%d:a]atrim=start=%.3f:duration=%.3f,asetpts=PTS-STARTPTS,adelay=%d:all=1[s%[1]d];", i+2, sound.In.Seconds(), sound.Length.Seconds(), sound.Start.Milliseconds())
		fmt.Fprintf(&mixerInputs, "[s%d]", i+2)
	}
	fmt.Fprintf(&filterGraph, "%samix=inputs=%d:normalize=0[sound];[0:v]format=yuv420p,fps=%d[picture]", &mixerInputs, len(cut.Sounds), edit.FrameRate)
	ffmpegCommand = append(ffmpegCommand, "-filter_complex", filterGraph.String(), "-map", "[picture]", "-map", "[sound]", "-map", "1:s", "-c:s", "mov_text",
		"-c:v", "libx264", "-preset", "ultrafast", "-crf", "22", "-c:a", "aac", "-aac_coder", "fast", "-b:a", "128k", filepath.Join(exportDir, "baseline.mp4"))
	return cut, ffmpegCommand, os.WriteFile(concatFile, []byte(concatList.String()), 0o644)
}

// measureLargeTake pads a clip with an MP4 "free" box of largeTakeBytes, and measures the memory needed to store and sign it.
func (b *bench) measureLargeTake(ctx context.Context, dir, assetName string) error {
	path := b.tempPath("large.mp4")
	if err := runCommands(ctx, command{"ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", "testsrc=d=1", "-pix_fmt", "yuv420p", path}); err != nil {
		return err
	}
	clip, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err = os.WriteFile(path, append(binary.BigEndian.AppendUint32(clip, largeTakeBytes), "free"...), 0o644); err != nil {
		return err
	}
	if err = os.Truncate(path, int64(len(clip))+largeTakeBytes); err != nil {
		return err
	}
	usages, err := measureCommands(ctx, 1, b.spiralCommand(dir, "media", "add", path, assetName), b.spiralCommand(dir, "export", "stills"))
	for i, usage := range usages {
		label := fmt.Sprintf("Peak memory to %s a 2 GB take, in %s", []string{"store", "sign"}[i], newDuration(usage.WallTime))
		b.addRow(row{label: label, spiral: newSize(usage.PeakMemory), target: target{limit: newSize(100e6)}})
	}
	return errors.Join(err, os.RemoveAll(dir))
}
