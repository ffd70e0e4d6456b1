// Package boardtest drives a headless Chromium, for the Board's tests and its benchmark.
package boardtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// Executable is the browser's name on PATH.
const Executable = "chromium"

// LaunchBrowser starts a browser that keeps all its files in dir, and returns the context of its only page. chromedp disables
// the browser's sandbox only for root, where it would not start otherwise.
func LaunchBrowser(ctx context.Context, dir string) (page context.Context, stop func(), err error) {
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(Executable), chromedp.UserDataDir(filepath.Join(dir, "profile")), chromedp.StartTimeout(2*time.Minute),
		chromedp.NoInheritEnv, chromedp.Env("PATH="+os.Getenv("PATH"), "HOME="+dir),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("mute-audio", true), chromedp.Flag("hide-scrollbars", true),
		// Disable name resolution, so that the browser's background services send no request outside the machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	page, _ = chromedp.NewContext(ctx) // stopping the browser cancels the context
	stop = func() {
		_ = chromedp.Cancel(page) // stopBrowser kills a browser that does not close
		stopBrowser()
	}
	if _, err = chromedp.Call(page, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err == nil {
		err = chromedp.Do(page, chromedp.EmulateViewport(1440, 900))
	}
	if err != nil {
		stop()
	}
	return page, stop, err
}

// WaitUntil blocks until the JavaScript condition is true, including across navigations.
func WaitUntil(ctx context.Context, condition string) error {
	for {
		isSatisfied, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if isSatisfied {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w (last: %v)", condition, ctx.Err(), err) //nolint:errorlint // the last failure is only a hint
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Viewport is a colour scheme and a screen size.
type Viewport struct {
	Scheme, Screen string
	Width, Height  int64
}

// ListViewports returns the light and dark schemes at desktop and phone sizes.
func ListViewports() []Viewport {
	return []Viewport{{"light", "desktop", 1440, 900}, {"dark", "desktop", 1440, 900}, {"light", "phone", 390, 844}, {"dark", "phone", 390, 844}}
}

// Apply emulates the viewport on the page of ctx.
func (v Viewport) Apply(ctx context.Context) error {
	scheme := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: v.Scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}}
	if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, scheme); err != nil {
		return err
	}
	return chromedp.Do(ctx, chromedp.EmulateViewport(v.Width, v.Height))
}
