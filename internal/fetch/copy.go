package fetch

import (
	"hash"
	"sync"
)

const (
	smallBuffer = 128 << 10
	largeBuffer = 256 << 10
	// largeBuffers gives one buffer each to reading, hashing and writing, and one for slack.
	largeBuffers = 4
	// overlapAfter is how many bytes show that a body is worth goroutines and large buffers.
	overlapAfter = 512 << 10
)

var (
	smallPool = sync.Pool{New: func() any { return new([smallBuffer]byte) }}
	largePool = sync.Pool{New: func() any { return new([largeBuffers][largeBuffer]byte) }}
)

// hashAndCopy drains src into both h and dst. It reads only on the calling goroutine.
func hashAndCopy(dst *sink, h hash.Hash, src *source) error {
	buf := smallPool.Get().(*[smallBuffer]byte)
	defer smallPool.Put(buf)
	for src.done < overlapAfter {
		chunk, more, readErr := src.next(buf[:])
		h.Write(chunk)
		if err := dst.write(chunk); err != nil {
			return err
		}
		if !more {
			return readErr
		}
	}
	return overlap(dst, h, src)
}

// overlap reads, hashes and writes at once, so that a large body moves at the pace of the
// slowest of the three. Buffers go round a ring of channels, each with room for all of them.
func overlap(dst *sink, h hash.Hash, src *source) error {
	buffers := largePool.Get().(*[largeBuffers][largeBuffer]byte)
	defer largePool.Put(buffers)
	free := make(chan []byte, largeBuffers)
	read := make(chan []byte, largeBuffers)
	hashed := make(chan []byte, largeBuffers)
	for i := range buffers {
		free <- buffers[i][:]
	}

	var stages sync.WaitGroup
	var writeErr error
	stages.Go(func() {
		defer close(hashed)
		for chunk := range read {
			h.Write(chunk)
			hashed <- chunk
		}
	})
	stages.Go(func() {
		defer close(free) // After a failed write, this is what stops the reading.
		for chunk := range hashed {
			if writeErr = dst.write(chunk); writeErr != nil {
				return
			}
			free <- chunk[:largeBuffer]
		}
	})
	readErr := feed(read, free, src)
	stages.Wait()
	if writeErr != nil {
		return writeErr
	}
	return readErr
}

// feed fills free buffers from src until either runs out, and then closes read.
func feed(read chan<- []byte, free <-chan []byte, src *source) error {
	defer close(read)
	for buf := range free {
		chunk, more, err := src.next(buf)
		if len(chunk) > 0 {
			read <- chunk
		}
		if !more {
			return err
		}
	}
	return nil
}
