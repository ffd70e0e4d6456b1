package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const (
	pageSize          = 3
	rateLimitInterval = 7
)

// object is a JSON object written field by field, so that the simulation does not depend on the SDK types under test.
type object = map[string]any

// apiRequest is one request to a simulated API, with the pull request or issue that its path names.
type apiRequest struct {
	*http.Request
	header  http.Header
	baseURL string
	pull    *pull
}

// endpoint returns an HTTP status and a value to encode as JSON.
type endpoint func(c apiRequest) (int, any)

func errorResponse(status int, message string) (int, any) { return status, object{"message": message} }

// newAPIHandler wraps endpoints with the checks common to both forges: authentication, rate limits and lookups.
func (s *simulation) newAPIHandler(endpointByPattern map[string]endpoint, unauthorizedEndpoint, rateLimitEndpoint endpoint, getRepository func(*http.Request) string) http.Handler {
	routes := http.NewServeMux()
	for pattern, handler := range endpointByPattern {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c := apiRequest{Request: r, header: w.Header(), baseURL: s.url}
			number, err := strconv.ParseInt(r.PathValue("number"), 10, 64)
			c.pull = s.findPullOrIssue(number)
			s.requestCount++
			var status int
			var response any
			switch token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); {
			case token != botToken && token != readToken:
				status, response = unauthorizedEndpoint(c)
			case s.requestCount%rateLimitInterval == 0:
				status, response = rateLimitEndpoint(c)
			case strings.Contains(pattern, "{") && getRepository(r) != s.repository || err == nil && c.pull == nil:
				status, response = errorResponse(http.StatusNotFound, "Not Found")
			case token == readToken && r.Method != http.MethodGet:
				status, response = errorResponse(http.StatusForbidden, "The token's scope does not allow this")
			default:
				status, response = handler(c)
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(response) // The client may have disconnected.
		})
	}
	return routes
}

// withJSONBody returns an endpoint that decodes the request body and passes it to handler.
func withJSONBody[T any](handler func(c apiRequest, body T) (int, any)) endpoint {
	return func(c apiRequest) (int, any) {
		var body T
		if err := json.NewDecoder(c.Body).Decode(&body); err != nil {
			return errorResponse(http.StatusBadRequest, "Problems parsing JSON")
		}
		return handler(c, body)
	}
}

// paginate returns the page of items that the query parameter selects, and sets the next-page headers.
func paginate[T any](c apiRequest, parameter string, items []T) (int, any) {
	query := c.URL.Query()
	pageNumber, _ := strconv.Atoi(query.Get(parameter))
	pageNumber = max(pageNumber, 1)
	if pageNumber*pageSize < len(items) {
		query.Set(parameter, strconv.Itoa(pageNumber+1))
		path, _, _ := strings.Cut(c.RequestURI, "?")
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.baseURL, path, query.Encode()))
		c.header.Set("X-Next-Page", strconv.Itoa(pageNumber+1))
	}
	return http.StatusOK, append([]T{}, items[min((pageNumber-1)*pageSize, len(items)):min(pageNumber*pageSize, len(items))]...)
}

// matchesFilter reports whether the query parameter named filter is absent or equals value.
func (c apiRequest) matchesFilter(filter, value string) bool {
	return !c.URL.Query().Has(filter) || c.URL.Query().Get(filter) == value
}

// encodeAccount returns nil, encoded as null, if login is empty.
func encodeAccount(field, login string) any {
	if login == "" {
		return nil
	}
	return object{field: login}
}

func nullIfZero[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

type pullUpdate struct{ Title, Body, Description *string }

func (e pullUpdate) applyToPull(p *pull) {
	for source, destination := range map[*string]*string{e.Title: &p.Title, e.Body: &p.Body, e.Description: &p.Body} {
		if source != nil {
			*destination = *source
		}
	}
}
