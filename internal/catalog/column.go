package catalog

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// hash scans a column of hex into a digest. An empty column gives the zero digest.
type hash struct{ to *digest.Digest }

func (h hash) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("a hash column holds %T", src)
	}
	if text == "" {
		return nil
	}
	var err error
	*h.to, err = digest.Parse(text)
	return err
}

// optional is the column that hash reads back as d.
func optional(d digest.Digest) string {
	if d.IsZero() {
		return ""
	}
	return d.String()
}

// maxProse bounds a message in a row that lists show. The failure of a URL and ten mirrors can run to 100 kB.
const maxProse = 2000

// prose makes a message, which may quote an origin, fit for a column: Postgres takes only UTF-8 with no NUL.
func prose(message string) string {
	message = strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", ""), "?")
	if len(message) > maxProse {
		return strings.ToValidUTF8(message[:maxProse], "") + "…"
	}
	return message
}

// instant scans a column of milliseconds since 1970. Zero gives the zero time.
type instant struct{ to *time.Time }

func (i instant) Scan(src any) error {
	ms, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a time column holds %T", src)
	}
	if ms != 0 {
		*i.to = time.UnixMilli(ms).UTC()
	}
	return nil
}

// span scans a column of milliseconds into a duration.
type span struct{ to *time.Duration }

func (s span) Scan(src any) error {
	ms, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a duration column holds %T", src)
	}
	*s.to = time.Duration(ms) * time.Millisecond
	return nil
}

// array passes a whole list as one JSON parameter, for {strings} or {objects}.
// That is what keeps a method's round trips independent of the length of its list.
type array[T any] []T

func list[T any](items []T) array[T] { return items }

func (a array[T]) Value() (driver.Value, error) {
	if len(a) == 0 {
		return "[]", nil
	}
	text, err := json.Marshal([]T(a))
	return string(text), err
}
