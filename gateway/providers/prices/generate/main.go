// Command generate writes prices.csv from the catalog of github.com/pydantic/genai-prices. `make prices` runs it.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

const (
	catalogURL      = "https://raw.githubusercontent.com/pydantic/genai-prices/refs/heads/main/prices/new_data/v3/data.json"
	downloadTimeout = 2 * time.Minute
)

func main() {
	source := flag.String("catalog", catalogURL, "the `URL or file` of the catalog's v3 data.json")
	date := flag.String("date", time.Now().UTC().Format(time.DateOnly), "the `day` on which the catalog was current")
	outputPath := flag.String("output", "prices.csv", "the `file` to write")
	flag.Parse()
	if err := generateTable(*source, *date, *outputPath); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generateTable(source, date, outputPath string) error {
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return fmt.Errorf("-date %q is not of the form YYYY-MM-DD", date)
	}
	data, err := readCatalog(source)
	if err != nil {
		return fmt.Errorf("read the catalog: %w", err)
	}
	var table bytes.Buffer
	if err := writeTable(&table, data, date); err != nil {
		return fmt.Errorf("convert %s: %w", source, err)
	}
	return os.WriteFile(outputPath, table.Bytes(), 0o644)
}

func readCatalog(source string) ([]byte, error) {
	if !strings.Contains(source, "://") {
		return os.ReadFile(source)
	}
	ctx, cancel := context.WithTimeout(context.Background(), downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s returned status %s", source, response.Status)
	}
	return io.ReadAll(response.Body)
}
