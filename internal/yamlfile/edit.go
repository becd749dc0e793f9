package yamlfile

import "errors"

// Set queues an edit that gives key this text.
func (m Mapping) Set(key, value, after string) {}

// Delete queues the removal of key.
func (m Mapping) Delete(key string) {}

// Edited returns the original bytes with the queued edits.
func (f *File) Edited() (data []byte, changed bool, err error) {
	return nil, false, errors.ErrUnsupported
}
