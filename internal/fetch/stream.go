package fetch

import (
	"fmt"
	"io"
	"os"
)

// source holds a reader to its stated size and to the spool's limit.
type source struct {
	r                 io.Reader
	size, limit, done int64
}

// next fills buf, unless the reader ends first. Unlike io.ReadFull, it keeps a clean
// end apart from an io.ErrUnexpectedEOF of the reader's own. Bytes that came before
// a failure of the reader are returned with it.
func (s *source) next(buf []byte) (chunk []byte, more bool, err error) {
	n := 0
	for n < len(buf) && err == nil {
		var read int
		read, err = s.r.Read(buf[n:])
		n += read
		s.done += int64(read)
		if s.done > s.limit {
			return nil, false, tooLarge(s.limit)
		}
		if s.size >= 0 && s.done > s.size {
			return nil, false, fmt.Errorf("got more than the stated %d bytes", s.size)
		}
	}
	if err == io.EOF { // Only a bare EOF is a clean end; a wrapped one is a failure.
		if s.done >= s.size {
			return buf[:n], false, nil
		}
		err = io.ErrUnexpectedEOF
	}
	switch {
	case err == nil:
		return buf, true, nil
	case s.size < 0:
		return buf[:n], false, fmt.Errorf("cut off after %d bytes: %w", s.done, err)
	default:
		return buf[:n], false, fmt.Errorf("cut off after %d of %d bytes: %w", s.done, s.size, err)
	}
}

// writeBackEvery is how many bytes gather in the page cache before the disk is set to work on them.
const writeBackEvery = 8 << 20

// sink writes a file, and keeps the disk close behind so that a later fsync is short.
// It leaves the file's own offset alone.
type sink struct {
	file             *os.File
	claim            *claim
	written, started int64
}

func (s *sink) write(chunk []byte) error {
	if err := s.claim.growTo(s.written + int64(len(chunk))); err != nil {
		return err
	}
	if _, err := s.file.WriteAt(chunk, s.written); err != nil {
		return storageError(err)
	}
	s.written += int64(len(chunk))
	if pending := s.written - s.started; pending >= writeBackEvery {
		startWriteBack(s.file, s.started, pending)
		s.started = s.written
	}
	return nil
}

// meter reports the bytes read through it.
type meter struct {
	r           io.Reader
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.done += int64(n)
	if n > 0 {
		m.report(m.done, m.total)
	}
	return n, err
}
