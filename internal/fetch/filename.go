package fetch

import (
	"mime"
	"net/http"
	"regexp"
	"strings"
	"unicode"
)

// maxFilenameLength leaves room for a suffix within the 255 bytes that file systems allow.
const maxFilenameLength = 200

var (
	extension     = regexp.MustCompile(`(?i)(\.tar)?\.[^. ]{1,16}$`)
	windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)
	looseFilename = regexp.MustCompile(`(?i)(?:^|;)\s*filename\s*=\s*(?:"([^"]*)"|([^;]*))`)
)

// CleanFilename returns a base name that is safe as one path segment on any system:
// valid UTF-8 of at most 200 bytes, with its extension kept. It returns "" if nothing
// is left. A clean name comes back unchanged.
func CleanFilename(name string) string {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	name = strings.Map(func(r rune) rune {
		switch {
		case (r < ' ' || r > '~') && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			return -1
		case strings.ContainsRune(`<>:"|?*`, r):
			return '_'
		default:
			return r
		}
	}, strings.ToValidUTF8(name, "_"))
	name = shorten(trimName(name))
	if windowsDevice.MatchString(name) {
		name = shorten("_" + name)
	}
	return name
}

// trimName removes surrounding space, and the trailing dots that Windows would drop.
func trimName(name string) string {
	return strings.TrimRightFunc(strings.TrimSpace(name), func(r rune) bool { return r == '.' || unicode.IsSpace(r) })
}

func shorten(name string) string {
	if len(name) <= maxFilenameLength {
		return name
	}
	ext := extension.FindString(name)
	return trimName(clip(name, maxFilenameLength-len(ext)) + ext)
}

// filename returns the name that a browser would save a response under.
func filename(h http.Header, final URL) string {
	disposition := h.Get("Content-Disposition")
	var name string
	if _, params, err := mime.ParseMediaType(disposition); err == nil {
		name = params["filename"]
	} else if m := looseFilename.FindStringSubmatch(disposition); m != nil {
		// Servers often leave out the type, or the quotes round a name with spaces.
		name = m[1] + m[2]
	}
	if name = CleanFilename(name); name != "" {
		return name
	}
	return final.Filename()
}
