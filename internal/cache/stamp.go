package cache

import "github.com/larder-cache/larder/internal/filestamp"

// A stamp is the state of a local file, such that no write can leave it the same.
type stamp = filestamp.Stamp
