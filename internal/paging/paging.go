// Package paging reads and writes the cursors by which lists are paged. It knows nothing of what is listed.
package paging

import (
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/larder-cache/larder/api"
)

// A Page is the part of a list that a request asks for.
type Page struct {
	After string // what the page before ended on
	Limit int
}

const defaultLimit, maxLimit = 100, 1000

// ErrCursor says that a cursor is none that this list gave out.
var ErrCursor = &api.Failure{Code: api.CodeInvalidRequest, Message: "cursor is not the `next` of a page of this list"}

// Of reads the parameters `cursor` and `limit`.
func Of(query url.Values) (Page, error) {
	limit := defaultLimit
	if text := query.Get("limit"); text != "" {
		var err error
		if limit, err = strconv.Atoi(text); err != nil || limit < 1 || limit > maxLimit {
			return Page{}, &api.Failure{Code: api.CodeInvalidRequest, Message: "limit must be a whole number from 1 to " + strconv.Itoa(maxLimit)}
		}
	}
	after, err := base64.RawURLEncoding.DecodeString(query.Get("cursor"))
	if err != nil || !Storable(string(after)) {
		return Page{}, ErrCursor
	}
	return Page{After: string(after), Limit: limit}, nil
}

// Storable reports whether both databases can take text as a parameter. Nothing that they hold fails this test.
func Storable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// Ask is how many rows to read: one more than the limit, to learn whether the list goes on.
func (p Page) Ask() int { return p.Limit + 1 }

// Number reads a cursor that is a number. On the first page that is 0.
func (p Page) Number() (int, error) {
	if p.After == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(p.After, 10, 31)
	if err != nil {
		return 0, ErrCursor
	}
	return int(n), nil
}

// Fill shows a page of the rows that were read, and gives the cursor of the next one, if there is any.
func Fill[Row, Item any](p Page, rows []Row, show func(Row) Item, key func(Row) string) (items []Item, next string) {
	if len(rows) > p.Limit {
		rows = rows[:p.Limit]
		next = base64.RawURLEncoding.EncodeToString([]byte(key(rows[len(rows)-1])))
	}
	items = make([]Item, len(rows))
	for i, row := range rows {
		items[i] = show(row)
	}
	return items, next
}

// FillCounting is Fill for a list whose cursor is the number of rows to skip.
func FillCounting[Row, Item any](p Page, skipped int, rows []Row, show func(Row) Item) (items []Item, next string) {
	return Fill(p, rows, show, func(Row) string { return strconv.Itoa(skipped + p.Limit) })
}

// Cut returns a page of a list that is whole in memory.
func Cut[Item any](p Page, list []Item) (items []Item, next string, err error) {
	skip, err := p.Number()
	items, next = FillCounting(p, skip, list[min(skip, len(list)):], func(item Item) Item { return item })
	return items, next, err
}
