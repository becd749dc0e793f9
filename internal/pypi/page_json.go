package pypi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
)

func jsonLinks(page []byte) ([]link, error) {
	var doc struct {
		Meta struct {
			APIVersion string `json:"api-version"`
		} `json:"meta"`
		Files []struct {
			Filename     string        `json:"filename"`
			URL          string        `json:"url"`
			Hashes       hashes        `json:"hashes"`
			Yanked       flag[string]  `json:"yanked"`
			CoreMetadata *flag[hashes] `json:"core-metadata"`
			OldMetadata  flag[hashes]  `json:"dist-info-metadata"`
		} `json:"files"`
	}
	if err := json.Unmarshal(page, &doc); err != nil {
		return nil, fmt.Errorf("read the index's JSON page: %w", err)
	}
	if err := checkAPIVersion(doc.Meta.APIVersion); err != nil {
		return nil, err
	}
	if doc.Files == nil {
		return nil, errors.New(`the index's JSON page has no "files" list: check the index's address and credentials`)
	}
	links := make([]link, len(doc.Files))
	for i, f := range doc.Files {
		metadata := cmp.Or(f.CoreMetadata, &f.OldMetadata) // The old key counts only where the new one is absent.
		links[i] = link{
			filename: f.Filename, href: f.URL, sha256: f.Hashes.SHA256,
			yanked: f.Yanked.set, yankReason: f.Yanked.detail,
			hasMetadata: metadata.set, metadataSHA256: metadata.detail.SHA256,
		}
	}
	return links, nil
}

type hashes struct {
	SHA256 string `json:"sha256"`
}

// flag is a JSON boolean that may give a detail in place of true.
type flag[T string | hashes] struct {
	set    bool
	detail T
}

func (f *flag[T]) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case "false", "null", `""`:
		return nil
	case "true":
		f.set = true
		return nil
	}
	f.set = true
	return json.Unmarshal(data, &f.detail)
}
