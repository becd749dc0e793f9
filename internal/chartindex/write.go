package chartindex

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/larder-cache/larder/api/digest"
)

// Write writes an index of versions, grouped by chart and newest first; of repeats, the first.
// The same versions give the same bytes. It is JSON, which helm loads faster than YAML, and
// keeps to the part of JSON that is also YAML, for clients that know no other.
func Write(w io.Writer, versions []Version) error {
	x := newIndex(versions)
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	_, _ = out.WriteString(`{"apiVersion":"v1","entries":{`)
	for i, chart := range x.Charts() {
		name, err := json.Marshal(printable(chart))
		if err != nil {
			return fmt.Errorf("write the index: %w", err)
		}
		_, _ = fmt.Fprintf(out, "%s\n%s:[", comma(i), name)
		for j, v := range x.charts[chart] {
			entry, err := v.entry()
			if err != nil {
				return fmt.Errorf("write the index: %w", err)
			}
			_, _ = fmt.Fprintf(out, "%s\n%s", comma(j), entry)
		}
		_ = out.WriteByte(']')
	}
	_, _ = out.WriteString("}}\n")
	if err := out.Flush(); err != nil {
		return fmt.Errorf("write the index: %w", err)
	}
	return nil
}

func comma(position int) string {
	if position == 0 {
		return ""
	}
	return ","
}

// entry returns one JSON object of the exported fields and the details.
func (v Version) entry() ([]byte, error) {
	head := struct {
		Name        string        `json:"name"`
		Version     string        `json:"version"`
		URLs        []string      `json:"urls,omitempty"`
		Digest      digest.Digest `json:"digest,omitzero"`
		KubeVersion string        `json:"kubeVersion,omitempty"`
	}{Name: printable(v.Chart), Version: printable(v.Version), Digest: v.Digest, KubeVersion: printable(v.KubeVersion)}
	if v.URL != "" {
		head.URLs = []string{printable(v.URL)}
	}
	entry, err := json.Marshal(head)
	if err != nil {
		return nil, err
	}
	details := cmp.Or(v.details, `{"apiVersion":"v1"}`)
	return append(append(bytes.TrimSuffix(entry, []byte("}")), ','), details[1:]...), nil
}
