package codec

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode/utf8"
	"unique"
)

// The limits of an interpreter's table of names. What finds no room there is
// made for each use.
const (
	MaxNames        = 16384 // struct keys, class names and Names
	MaxDynamicNames = 4096  // keywords, attributes and functions given as strings
	MaxNameLength   = 255
)

// MaxNameParts bounds the dots in a function's name.
const MaxNameParts = 32

// Name is a string that each interpreter makes once. It is a plain value.
type Name struct{ text unique.Handle[string] }

// Intern returns the Name for text.
func Intern(text string) (Name, error) {
	switch {
	case len(text) > MaxNameLength:
		return Name{}, failf("it has %d bytes, and the most is %d", len(text), MaxNameLength).rooted("the name")
	case !utf8.ValidString(text):
		return Name{}, invalidUTF8().rooted("the name")
	case text == "":
		return Name{}, nil
	}
	return Name{unique.Make(text)}, nil
}

// String returns the text.
func (n Name) String() string {
	if n == (Name{}) {
		return ""
	}
	return n.text.Value()
}

func appendName(buf []byte, t tag, text string) []byte {
	at := len(buf)
	buf = appendBody(buf, t, text)
	binary.LittleEndian.PutUint32(buf[at+5:], crc32.ChecksumIEEE(buf[at+headerSize:]))
	return buf
}

// CheckFunction returns an error unless name is "name" or "module:qualname".
func CheckFunction(name string) error {
	_, err := appendGlobal(nil, tagDynamicName, name)
	return err
}

// AppendGlobal appends the encoding of a Global that may come from data. Here
// "module:" is the module itself.
func AppendGlobal(buf []byte, name string) ([]byte, error) {
	if module, ok := strings.CutSuffix(name, ":"); ok {
		return appendName(appendHeader(buf, tagGlobal, 1), tagDynamicName, module), nil
	}
	return appendGlobal(buf, tagDynamicName, name)
}

func appendGlobal(buf []byte, t tag, name string) ([]byte, error) {
	module, attrs, qualified := strings.Cut(name, ":")
	if !qualified {
		attrs = name
	}
	parts := strings.SplitN(attrs, ".", MaxNameParts)
	if module == "" || len(parts) == MaxNameParts || slices.Contains(parts, "") || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		return buf, fmt.Errorf(`%q is not a function name; want "name" or "module:qualname"`, name)
	}
	buf = appendHeader(buf, tagGlobal, uint64(1+len(parts)))
	if qualified {
		buf = appendName(buf, t, module)
	} else {
		buf = appendHeader(buf, tagNone, 0)
	}
	for _, part := range parts {
		buf = appendName(buf, t, part)
	}
	return buf, nil
}
