//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"spiral/render/board/boardtest"
)

// browser controls a Chromium tab. Scripts only read the page: every action is a keyboard or mouse event.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser loads address. Any exception, Content Security Policy violation or request to another origin fails the test.
func openBrowser(t *testing.T, address string) browser {
	requireProgram(t, boardtest.Executable)
	ctx, stop, err := boardtest.LaunchBrowser(context.Background(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var listeners sync.WaitGroup
	t.Cleanup(func() { stop(); listeners.Wait() })
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	listeners.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("unexpected console message: %s", message)
			}
		}
	})
	listeners.Go(func() {
		origin := address[:strings.LastIndex(address, "/")+1]
		for event, err := range requests {
			if err == nil && !strings.HasPrefix(event.Request.URL, origin) && !strings.HasPrefix(event.Request.URL, "data:") {
				t.Errorf("unexpected request for %s", event.Request.URL)
			}
		}
	})
	b := browser{t, ctx}
	b.runActions(chromedp.Navigate(address))
	return b
}

func (b browser) requireNoError(err error) {
	b.t.Helper()
	if err != nil {
		page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location.pathname + "\n" + document.body.innerText`))
		b.t.Fatalf("%v\n%.3000s", err, page)
	}
}

func (b browser) runActions(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	b.requireNoError(chromedp.Do(ctx, actions...))
}

func evaluateScript[T any](b browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	b.requireNoError(err)
	return value
}

func (b browser) waitUntil(condition string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	b.requireNoError(boardtest.WaitUntil(ctx, `document.readyState === "complete" && `+condition))
}

// buildElementQuery returns a JavaScript expression for the first visible element that matches selector and contains text.
func buildElementQuery(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.textContent.includes(%q))`, selector, text)
}

func (b browser) waitForElement(selector, text string) {
	b.t.Helper()
	b.waitUntil(buildElementQuery(selector, text))
}

func (b browser) waitForNoElement(selector, text string) {
	b.t.Helper()
	b.waitUntil("!" + buildElementQuery(selector, text))
}

type boundingBox struct{ X, Y, Width, Height float64 }

// locateElement scrolls an element into view and returns its bounds.
func (b browser) locateElement(selector, text string) boundingBox {
	b.t.Helper()
	b.waitForElement(selector, text)
	return evaluateScript[boundingBox](b, `((e) => (e.scrollIntoView({block: "center"}), e.getBoundingClientRect().toJSON()))(`+buildElementQuery(selector, text)+")")
}

func (b browser) clickElement(selector, text string) {
	b.t.Helper()
	bounds := b.locateElement(selector, text)
	b.runActions(chromedp.MouseClickXY(bounds.X+bounds.Width/2, bounds.Y+bounds.Height/2))
}

// pressKeys sends each character in its keydown event, as a keyboard does, so that preventDefault also suppresses the character.
func (b browser) pressKeys(keys string) {
	b.t.Helper()
	for _, key := range keys {
		keyEvents := kb.Encode(key)
		if len(keyEvents) == 3 {
			keyEvents[0].Text = keyEvents[1].Text
			keyEvents = slices.Delete(keyEvents, 1, 2)
		}
		for _, keyEvent := range keyEvents {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *keyEvent)
			b.requireNoError(err)
		}
	}
}

// focusWithTab presses Tab until the focused element matches selector.
func (b browser) focusWithTab(selector string) {
	b.t.Helper()
	for range 200 {
		if evaluateScript[bool](b, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			return
		}
		b.pressKeys(kb.Tab)
	}
	b.t.Fatalf("Tab never reaches %s", selector)
}

func (b browser) waitForPlayback() {
	b.t.Helper()
	b.waitUntil(`((cut) => cut && !cut.paused && cut.currentTime > 0 && cut.videoWidth > 0)(document.querySelector("video[data-preview]"))`)
}

// tcpProxy forwards connections to the Board until a test disconnects it.
type tcpProxy struct {
	origin string

	mu             sync.Mutex
	isDisconnected bool
	connections    []net.Conn
}

func (b *servedBoard) startProxy() *tcpProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.requireNoError(err)
	c := &tcpProxy{origin: "http://" + listener.Addr().String()}
	b.t.Cleanup(func() { _ = listener.Close(); c.setDisconnected(true) })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			c.forwardConnection(client, strings.TrimPrefix(b.origin, "http://"))
		}
	}()
	return c
}

func (c *tcpProxy) forwardConnection(client net.Conn, address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isDisconnected {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	c.connections = append(c.connections, client, server)
	for _, direction := range [][2]net.Conn{{client, server}, {server, client}} {
		go func() { _, _ = io.Copy(direction[0], direction[1]); _ = direction[0].Close() }()
	}
}

func (c *tcpProxy) setDisconnected(isDisconnected bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, connection := range c.connections {
		_ = connection.Close()
	}
	c.isDisconnected, c.connections = isDisconnected, nil
}
