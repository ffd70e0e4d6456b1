package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// boardServer is a running `spiral board` process.
type boardServer struct {
	origin, token string
	client        *http.Client
}

func (b *bench) withBoard(ctx context.Context, dir string, callback func(boardServer) error) error {
	_, err := withProcess(ctx, b.spiralCommand(dir, "board"), func(stdout *bufio.Scanner) error {
		if !stdout.Scan() {
			return errors.Join(errors.New("`spiral board` exited before it printed its URL"), stdout.Err())
		}
		server := boardServer{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clientCount}}}
		server.origin, server.token, _ = strings.Cut(strings.TrimSpace(stdout.Text()), "/?")
		return callback(server)
	})
	return err
}

func (s boardServer) buildURL(path string) string {
	path, query, _ := strings.Cut(path, "?")
	return s.origin + path + "?" + s.token + "&" + query
}

// sendRequest requests path and returns the response body. isRefresh adds the header that a page sends when it reloads after an event.
func (s boardServer) sendRequest(ctx context.Context, path string, isRefresh bool) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.buildURL(path), nil)
	if err != nil {
		return nil, err
	}
	if isRefresh {
		request.Header.Set("Spiral-Refresh", "1")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	} else if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("GET %s: %s", path, response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// fetchPage returns the page at path, and the duration of the download.
func (s boardServer) fetchPage(ctx context.Context, path string, isRefresh bool) ([]byte, time.Duration, error) {
	start := time.Now()
	body, err := s.sendRequest(ctx, path, isRefresh)
	if err != nil {
		return nil, 0, err
	}
	page, err := io.ReadAll(body)
	err = errors.Join(err, body.Close())
	return page, time.Since(start), err
}
