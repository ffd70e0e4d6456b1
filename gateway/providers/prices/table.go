package prices

import (
	"cmp"
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/BurntSushi/toml"

	"spiral/events"
)

//go:embed prices.csv
var tableSource string

// The columns of prices.csv.
const (
	providerColumn = iota
	namesColumn
	startDateColumn
	thresholdColumn
	inputColumn
	cacheReadColumn
	cacheWriteColumn
	outputColumn
	windowColumn
	deprecatedColumn
)

// row is one tier of a model's rates, effective from startDate.
type row struct {
	// startDate is empty for the rates that were in effect when the table was generated.
	startDate     string
	tier          Tier
	contextTokens int64
	isDeprecated  bool
}

// loadTable returns a map from PROVIDER:NAME to that model's rows, sorted by start date and then by tier.
var loadTable = sync.OnceValue(func() map[string][]row {
	table, err := parseTable(tableSource)
	if err != nil {
		panic("the embedded prices.csv: " + err.Error())
	}
	return table
})

// TableDate is the day on which the table's catalog was current.
func TableDate() time.Time {
	_, dateText, _ := strings.Cut(tableSource, "# Date: ")
	date, _ := time.Parse(time.DateOnly, dateText[:len(time.DateOnly)]) // cannot fail: the generator validated the date
	return date
}

// FindPrice returns a model's price on a given day. It matches the model's name, an alias or a dated snapshot exactly.
func FindPrice(provider, model string, day time.Time) (price Price, found bool) {
	name, rows := findByName(loadTable(), provider, model)
	today := day.UTC().Format(time.DateOnly)
	for _, row := range rows {
		switch {
		case row.startDate > today:
		case row.tier.ThresholdTokens == 0:
			price = Price{Rates: row.tier.Rates, ContextTokens: row.contextTokens}
		default:
			price.Tiers = append(price.Tiers, row.tier)
		}
	}
	if len(rows) > 0 {
		addLimits(&price, name)
	}
	return price, len(rows) > 0
}

// findByName tries a model's name, and then that name without the date of a snapshot.
func findByName[Value any](valueByName map[string]Value, provider, model string) (name string, _ Value) {
	name = provider + ":" + strings.TrimPrefix(model, "models/")
	if _, found := valueByName[name]; !found {
		name = trimSnapshotDate(name)
	}
	return name, valueByName[name]
}

func trimSnapshotDate(name string) string {
	for _, layout := range []string{"-20060102", "-2006-01-02"} {
		start := max(len(name)-len(layout), 0)
		if _, err := time.Parse(layout, name[start:]); err == nil {
			return name[:start]
		}
	}
	return name
}

func parseTable(text string) (map[string][]row, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comment, reader.FieldsPerRecord = '#', deprecatedColumn+1
	records, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	table := map[string][]row{}
	for _, record := range records[1:] {
		row, err := parseRow(record)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", record[namesColumn], err)
		}
		for name := range strings.FieldsSeq(record[namesColumn]) {
			name = record[providerColumn] + ":" + name
			table[name] = append(table[name], row)
		}
	}
	return table, nil
}

func parseRow(record []string) (row, error) {
	var errs []error
	parseAmount := func(column int) events.USD {
		amount, err := events.ParseUSD(record[column])
		errs = append(errs, err)
		return amount
	}
	parseCount := func(column int) int64 {
		count, err := strconv.ParseInt(record[column], 10, 64)
		errs = append(errs, err)
		return count
	}
	rates := Rates{Input: parseAmount(inputColumn), CacheRead: parseAmount(cacheReadColumn), CacheWrite: parseAmount(cacheWriteColumn), Output: parseAmount(outputColumn)}
	parsedRow := row{
		startDate: record[startDateColumn], tier: Tier{ThresholdTokens: parseCount(thresholdColumn), Rates: rates},
		contextTokens: parseCount(windowColumn), isDeprecated: record[deprecatedColumn] == "true",
	}
	return parsedRow, errors.Join(errs...)
}

//go:embed supplement.toml
var supplementSource string

// supplement is the data that the catalog lacks. Its keys are PROVIDER:NAME; a key of Limits may be a prefix of such a name.
type supplement struct {
	Limits map[string]struct {
		Window    int64
		MaxOutput int64 `toml:"max_output"`
	}
	Shutdown  map[string]time.Time
	Successor map[string]string
}

var loadSupplement = sync.OnceValue(func() (parsed supplement) {
	if _, err := toml.Decode(supplementSource, &parsed); err != nil {
		panic("the embedded supplement.toml: " + err.Error())
	}
	return parsed
})

// addLimits sets price's token limits from the longest prefix of name in the supplement. It keeps the catalog's context size.
func addLimits(price *Price, name string) {
	limits, longestPrefix := loadSupplement().Limits, ""
	for prefix := range limits {
		if strings.HasPrefix(name, prefix) && len(prefix) > len(longestPrefix) {
			longestPrefix = prefix
		}
	}
	price.ContextTokens, price.MaxOutputTokens = cmp.Or(price.ContextTokens, limits[longestPrefix].Window), limits[longestPrefix].MaxOutput
}

// FindRetirement reports whether a text or media model is retired or deprecated. shutdownDate is zero if it is unknown.
func FindRetirement(provider, model string) (shutdownDate time.Time, isAnnounced bool) {
	if _, shutdownDate = findByName(loadSupplement().Shutdown, provider, model); !shutdownDate.IsZero() {
		return shutdownDate, true
	}
	_, rows := findByName(loadTable(), provider, model)
	return time.Time{}, len(rows) > 0 && rows[0].isDeprecated
}

// FindSuccessor returns the PROVIDER:NAME of the model that replaces a retired media model, or "".
func FindSuccessor(provider, model string) string {
	_, successor := findByName(loadSupplement().Successor, provider, model)
	return successor
}
