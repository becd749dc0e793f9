package yamlfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// decode returns data as plain text that the parser can read.
func (f *File) decode(data []byte) ([]byte, bool) {
	text, err := PlainText(data)
	if err != nil {
		f.faultf(0, "%v", err)
		return nil, false
	}
	return text, f.checkCharacters(text)
}

// PlainText returns a copy of data as UTF-8 with LF line ends and no byte order mark. Every character keeps its line.
func PlainText(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return nil, errors.New("the file is UTF-32; save it as UTF-8")
	}
	if order := utf16Order(data); order != nil {
		if len(data)%2 != 0 {
			return nil, errors.New("the file begins as UTF-16 but ends in half a character; save it as UTF-8")
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	data = bytes.TrimLeft(data, byteOrderMark)
	data = bytes.TrimSuffix(data, []byte("\x1a")) // The end-of-file mark that Windows' copy command appends.
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), nil
}

// utf16Order returns the byte order of UTF-16 data, or nil for other data.
// Without a mark it relies, as the YAML specification does, on the first character being ASCII.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

// checkCharacters refuses what the parser would refuse without saying where.
func (f *File) checkCharacters(text []byte) bool {
	for line := 1; len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError && size == 1:
			f.faultf(line, "byte 0x%02X is not UTF-8; save the file as UTF-8", text[0])
			return false
		case r != '\t' && unicode.IsControl(r):
			f.faultf(line, "control character %U is not allowed; is this a text file?", r)
			return false
		}
		text = text[size:]
	}
	return true
}
