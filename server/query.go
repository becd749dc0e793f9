package server

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// queryNumber reads a whole number from 1 to most. One that is absent is 0.
func queryNumber(r *http.Request, name string, most int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, invalid(fmt.Sprintf("%s must be a whole number from 1 to %d", name, most))
	}
	return n, nil
}

// queryDuration reads a duration, and reports whether there was one.
func queryDuration(r *http.Request, name string) (d time.Duration, given bool, err error) {
	if !r.URL.Query().Has(name) {
		return 0, false, nil
	}
	if d, err = time.ParseDuration(r.URL.Query().Get(name)); err != nil || d < 0 {
		return 0, false, invalid(name + " must be a duration such as 30s or 5m")
	}
	return d, true, nil
}

// storable reports whether both databases can take text as a parameter. Nothing that they hold fails this test.
func storable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// A page is the part of a list that a request asks for.
type page struct {
	after string // what the page before ended on
	limit int
}

var errCursor = invalid("cursor is not the `next` of a page of this list")

func pageOf(r *http.Request) (page, error) {
	limit, err := queryNumber(r, "limit", 1000)
	if err != nil {
		return page{}, err
	}
	if limit == 0 {
		limit = 100
	}
	after, err := base64.RawURLEncoding.DecodeString(r.URL.Query().Get("cursor"))
	if err != nil || !storable(string(after)) {
		return page{}, errCursor
	}
	return page{after: string(after), limit: limit}, nil
}

// numberedPageOf is pageOf for a list whose cursor is a number. On the first page that is 0.
func numberedPageOf(r *http.Request) (p page, n int, err error) {
	if p, err = pageOf(r); err != nil || p.after == "" {
		return p, 0, err
	}
	if n, err = strconv.Atoi(p.after); err != nil || n < 0 {
		return p, 0, errCursor
	}
	return p, n, nil
}

// fill shows a page of rows, of which one more than the limit was asked for to learn whether the list goes on.
func fill[Row, Item any](p page, rows []Row, show func(Row) Item, key func(Row) string) (items []Item, next string) {
	if len(rows) > p.limit {
		rows = rows[:p.limit]
		next = base64.RawURLEncoding.EncodeToString([]byte(key(rows[len(rows)-1])))
	}
	items = make([]Item, len(rows))
	for i, row := range rows {
		items[i] = show(row)
	}
	return items, next
}
