package forge

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
)

// maxPages limits the pages fetched for one list, in case a forge always reports a next page.
const maxPages = 2000

// PageFunc fetches the page at cursor. The zero cursor selects the first page. nextCursor is zero after the last page.
type PageFunc[T any, C comparable] func(cursor C) (items []T, nextCursor C, err error)

// IterateItems yields every item of a list, fetching pages on demand. It stops after yielding an error.
func IterateItems[T any, C comparable](fetchPage PageFunc[T, C]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var cursor, endCursor C
		var zero T
		for range maxPages {
			items, nextCursor, err := fetchPage(cursor)
			if err != nil {
				yield(zero, UnwrapError(err))
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if nextCursor == endCursor {
				return
			}
			cursor = nextCursor
		}
		yield(zero, fault.New(fault.Failed, "forge pagination exceeds %d pages", maxPages).
			WithHint("Check that no proxy in front of the forge drops the URL's query string."))
	}
}

// CollectItems returns the items of all pages.
func CollectItems[T any, C comparable](fetchPage PageFunc[T, C]) ([]T, error) {
	var allItems []T
	for item, err := range IterateItems(fetchPage) {
		if err != nil {
			return nil, err
		}
		allItems = append(allItems, item)
	}
	return allItems, nil
}

// FindFirst returns the first item for which matches returns true, or nil.
func FindFirst[T any, C comparable](fetchPage PageFunc[*T, C], matches func(*T) bool) (*T, error) {
	for item, err := range IterateItems(fetchPage) {
		if err != nil || item != nil && matches(item) {
			return item, err
		}
	}
	return nil, nil
}

// TimestampedComment is a comment with its sort keys. Serial orders comments created in the same second.
type TimestampedComment struct {
	Comment
	CreatedAt time.Time
	Serial    int64
}

// NewComment returns a comment whose ID is prefixed with kind, since each kind of comment has its own id sequence.
func NewComment(kind string, id int64, author, body string, createdAt time.Time) TimestampedComment {
	return TimestampedComment{CreatedAt: createdAt, Serial: id, ID: fmt.Sprint(kind, "-", id), Author: author, Body: body}
}

// ParseCommentID returns the forge's own id of a comment that NewComment created with kind.
func ParseCommentID(kind string, comment *Comment) (int64, error) {
	return strconv.ParseInt(strings.TrimPrefix(comment.ID, kind+"-"), 10, 64)
}

// NewReview returns the review with id, or zero if verdict is empty.
func NewReview(id int64, verdict Verdict) Review {
	if verdict == "" {
		return Review{}
	}
	return Review{id, verdict}
}

// SortComments returns the comments oldest first. It drops the duplicates that appear when pages shift during pagination.
func SortComments(timestampedComments []TimestampedComment) []Comment {
	slices.SortStableFunc(timestampedComments, func(a, b TimestampedComment) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Serial, b.Serial))
	})
	var comments []Comment
	seenIDs := map[string]bool{}
	for _, comment := range timestampedComments {
		if !seenIDs[comment.ID] {
			seenIDs[comment.ID] = true
			comments = append(comments, comment.Comment)
		}
	}
	return comments
}

// ParseHash parses a commit hash from a forge. It returns the zero hash if text is empty or invalid.
func ParseHash(text string) events.Hash {
	var hash events.Hash
	if hash.UnmarshalText([]byte(text)) != nil {
		return events.Hash{}
	}
	return hash
}
