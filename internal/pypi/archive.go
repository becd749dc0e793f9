package pypi

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

const (
	maxUnpackedMiB = 1024
	maxZipReadMiB  = 32
)

// ReadArchive returns the requirements, as [ReadMetadata] does, of a wheel or of a source
// archive (.tar.gz or .zip). A wheel's are in its own *.dist-info/METADATA. A source
// archive's are in its top PKG-INFO or, if that has none, in *.egg-info/requires.txt.
// It unpacks at most 1 GiB of a tar, and reads at most 32 MiB of a zip.
func ReadArchive(filename string, r io.ReaderAt, size int64) ([]Requirement, error) {
	c := contents{filename: Normalize(path.Base(filename)), wheel: strings.HasSuffix(filename, ".whl")}
	var err error
	switch {
	case c.wheel, strings.HasSuffix(filename, ".zip"):
		err = c.readZip(r, size)
	case strings.HasSuffix(filename, ".tar.gz"):
		err = c.readTar(io.NewSectionReader(r, 0, size))
	default:
		err = errors.New("not a .whl, .tar.gz or .zip")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	all, err := c.requirements()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	return all, nil
}

// contents gathers what an archive says of its requirements.
type contents struct {
	filename string // normalised, so that it begins with the project's name
	wheel    bool

	hasMetadata, hasEgg bool
	metadata, egg       []string
}

func (c *contents) requirements() ([]Requirement, error) {
	switch {
	case len(c.metadata) == 0 && c.hasEgg:
		return parseRequirements(c.egg)
	case c.hasMetadata:
		return parseRequirements(c.metadata)
	case c.wheel:
		return nil, errors.New("it has no *.dist-info/METADATA of its own")
	}
	return nil, errors.New("it has neither PKG-INFO nor *.egg-info/requires.txt")
}

// readerFor returns what reads the entry called name, or nil if that entry is of no use.
// Each kind is read once, and never from a project that the archive merely bundles.
func (c *contents) readerFor(name string) func(io.Reader) error {
	name = path.Clean(name)
	dir, base := path.Split(name)
	depth := strings.Count(name, "/")
	switch {
	case c.wheel && base == "METADATA" && depth == 1 && c.owns(dir, ".dist-info/"),
		!c.wheel && base == "PKG-INFO" && depth <= 1:
		if !c.hasMetadata {
			return c.readMetadata
		}
	case !c.wheel && !c.hasEgg && base == "requires.txt" && depth <= 3 && c.owns(dir, ".egg-info/"):
		return c.readEgg
	}
	return nil
}

// owns reports whether dir, with that suffix, is named for the archive's project.
func (c *contents) owns(dir, suffix string) bool {
	stem, ok := strings.CutSuffix(dir, suffix)
	stem = path.Base(stem)
	if i := strings.LastIndex(stem, "-"); c.wheel && i >= 0 {
		stem = stem[:i]
	}
	rest, named := strings.CutPrefix(c.filename, Normalize(stem)+"-")
	return ok && named && strings.IndexAny(strings.TrimPrefix(rest, "v"), digits) == 0
}

func (c *contents) readMetadata(r io.Reader) (err error) {
	c.hasMetadata = true
	c.metadata, err = requiresDist(r)
	return err
}

// readEgg reads requires.txt, where a line "[extra:marker]" governs those below it.
func (c *contents) readEgg(r io.Reader) error {
	c.hasEgg = true
	text, err := readText(r)
	applies := true
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			extra, marker, _ := strings.Cut(strings.Trim(line, "[]"), ":")
			if applies = extra == ""; applies && marker != "" {
				if applies, err = evaluateMarker(marker); err != nil {
					return fmt.Errorf("section %.200q: %w", line, err)
				}
			}
		case applies:
			c.egg = append(c.egg, line)
		}
	}
	return err
}

func (c *contents) readZip(r io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(&meteredReaderAt{r, maxZipReadMiB << 20}, size)
	if err != nil {
		return err
	}
	for _, f := range archive.File {
		read := c.readerFor(f.Name)
		if read == nil {
			continue
		}
		entry, err := f.Open()
		if err == nil {
			err = errors.Join(read(entry), entry.Close())
		}
		if err != nil {
			return fmt.Errorf("%q: %w", f.Name, err)
		}
	}
	return nil
}

func (c *contents) readTar(r io.Reader) error {
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	archive := tar.NewReader(limited(unpacked, "the unpacked archive", maxUnpackedMiB))
	for len(c.metadata) == 0 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if read := c.readerFor(header.Name); read != nil && header.Typeflag == tar.TypeReg {
			if err := read(archive); err != nil {
				return fmt.Errorf("%q: %w", header.Name, err)
			}
		}
	}
	return nil
}

// meteredReaderAt bounds a zip's directory, all of which archive/zip holds in memory.
type meteredReaderAt struct {
	r    io.ReaderAt
	left int
}

func (m *meteredReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= len(p); m.left < 0 {
		return 0, fmt.Errorf("the zip's directory and metadata are over the limit of %d MiB", maxZipReadMiB)
	}
	return m.r.ReadAt(p, offset)
}
