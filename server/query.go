package server

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"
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

// queryFlag reads true or false. One that is absent is false.
func queryFlag(r *http.Request, name string) (bool, error) {
	on, err := strconv.ParseBool(cmp.Or(r.URL.Query().Get(name), "false"))
	if err != nil {
		return false, invalid(name + " must be true or false")
	}
	return on, nil
}
